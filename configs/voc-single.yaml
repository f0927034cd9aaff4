# The SCSM slides' protocol on VOC2007: single-label images, GIST and absolute tag ranks.
name: voc-single
dataset:
  source: {kind: voc2007, root: data/voc2007, image: {field: gist}, text: {ranks: absolute}}
  subset: single-label
  shape: {train: 2808, test: 2841, labels: 20, views: {image: 512, text: 399}}
preprocess: [standardize]
methods:
  cca: &tuned {tune: true}
  pls: *tuned
  gmblm: *tuned
  ucdfe: *tuned
  ugmlda: *tuned
  ugmmfa: *tuned
  scsm: *tuned
  cdfe: *tuned
  gmlda: *tuned
  gmmfa: *tuned
  lcfs: *tuned
  jfssl: *tuned

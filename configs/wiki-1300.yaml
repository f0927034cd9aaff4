# The SCSM slides' protocol on Wikipedia: 1300 training and 1566 test pairs. The slides do not
# list the split, so it is drawn: 130 pairs a class.
name: wiki-1300
dataset:
  source: {kind: wiki, root: data/wiki, split: {train_per_class: 130, seed: 0}}
  shape: {train: 1300, test: 1566, labels: 10, views: {image: 128, text: 10}}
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

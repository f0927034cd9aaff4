# Liang et al.'s protocol for the method SCSM, on VOC2007: single-label images, GIST and tag ranks.
name: voc-single
dataset:
  source: {kind: voc2007, root: data/voc2007, image: {field: gist}, text: {ranks: absolute}}
  subset: single-label
  shape: {train: 2808, test: 2841, labels: 20, views: {image: 512, text: 399}}
  download:
    - url: https://thor.robots.ox.ac.uk/pascal/VOC/voc2007/VOCtrainval_06-Nov-2007.tar
      checksum: md5:c52e279531787c972589f7e41ab4ae64
      into: data/voc2007
    - url: https://thor.robots.ox.ac.uk/pascal/VOC/voc2007/VOCtest_06-Nov-2007.tar
      checksum: md5:b6e924de25625d8de591ea690078ad9f
      into: data/voc2007
    # A third party's copies of Hwang and Grauman's files.
    - url: https://raw.githubusercontent.com/TongJiayan/Multimodal-Retrieve/4a30add0eaa84a1c9b12928eec81c136f72917cb/data/pascal/train.mat
      checksum: git:dc4d25b7da0eaad2da629fa26afa997f01da1353
      into: data/voc2007
    - url: https://raw.githubusercontent.com/TongJiayan/Multimodal-Retrieve/4a30add0eaa84a1c9b12928eec81c136f72917cb/data/pascal/test.mat
      checksum: git:db73ffe66add331319901292772c85dc4a5cf829
      into: data/voc2007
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

# Liang et al.'s protocol for the method SCSM, on LabelMe: GIST and tags.
# No public copy is known, so point the views and labels at your own arrays.
name: labelme
dataset:
  source:
    kind: arrays
    all:
      views: {image: "data/labelme.mat:image", text: "data/labelme.mat:text"}
      labels: "data/labelme.mat:labels"
    split: {train_per_class: 200, seed: 0}
  shape: {train: 1600, test: 1086, labels: 8, views: {image: 512, text: 470}}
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

# Liang et al.'s protocol for the method SCSM, on LabelMe: GIST and tags.
# No public copy is known, so point the views and labels at your own arrays.
extends: parts/scsm-rows
dataset:
  source:
    kind: arrays
    all:
      views: {image: "data/labelme.mat:image", text: "data/labelme.mat:text"}
      labels: "data/labelme.mat:labels"
    split: {train_per_class: 200, seed: 0}
  shape: {train: 1600, test: 1086, labels: 8, views: {image: 512, text: 470}}
preprocess: [standardize]

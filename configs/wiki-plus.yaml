# Liang et al.'s protocol for the method SCSM, on Wiki++: CNN features and word counts.
# No public copy is known, so point the views and labels at your own arrays.
extends: parts/scsm-rows
dataset:
  source:
    kind: arrays
    all:
      views: {image: "data/wiki-plus.mat:image", text: "data/wiki-plus.mat:text"}
      labels: "data/wiki-plus.mat:labels"
    split: {train_per_class: 130, seed: 0}
  shape: {train: 1300, test: 1566, labels: 10, views: {image: 4096, text: 5000}}
preprocess: [l2, {pca: 0.95}]

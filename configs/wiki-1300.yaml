# Liang et al.'s protocol for the method SCSM, on Wikipedia: 1300 training and 1566 test pairs.
# They do not list the split, so it is drawn: 130 pairs a class.
extends: [parts/wiki-data, parts/scsm-rows]
dataset:
  path: data/wiki-1300.h5
  source: {split: {train_per_class: 130, seed: 0}}
  shape: {train: 1300, test: 1566}
preprocess: [standardize]

name: third
dataset:
  path: data/third.h5
  source:
    kind: synthetic
    train: 400
    test: 200
    labels: 6
    views: {image: 48, text: 32}
    seed: 3
methods:
  cca: &ridges {ridge: {grid: [0.1, 1, 10]}}  # every row gets three candidates
  pls: {dim: {grid: [5, 10, 20]}}
  gmlda: *ridges
  regression: *ridges
  scsl: *ridges
tuning: {folds: 3}
repeats: {count: 3, vary: split}
figures: {draw: [precision-recall]}

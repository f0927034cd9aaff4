name: second
dataset:
  path: data/second.h5
  source:
    kind: synthetic
    train: 600
    test: 300
    labels: 12
    views: {image: 96, text: 200}
    seed: 2
methods:
  cca: &ridges {ridge: {grid: [0.1, 1, 10]}}  # every row gets three candidates
  pls: {dim: {grid: [5, 10, 20]}}
  gmlda: *ridges
  regression: *ridges
  scsl: *ridges
tuning: {folds: 3}
repeats: {count: 3, vary: split}
figures: {draw: [precision-recall]}

# A share of the training rows gets wrong labels. Test labels stay true.
name: noise
dataset:
  path: data/second.h5
  source:
    kind: synthetic
    train: 600
    test: 300
    labels: 12
    views: {image: 96, text: 200}
    seed: 2
methods: {cca: &same {ridge: 1}, gmlda: *same, regression: *same, scsl: *same}
training: {label_noise: {each: [0, 0.3, 0.6]}}
repeats: 3
table:
  label: tab:noise
  digits: 3
  columns: [average]
  names: {noise: Set B, scsl: SCSL (ours)}
figures: {ours: scsl, draw: [variants]}

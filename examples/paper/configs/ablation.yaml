# Each row takes one part out of the method. The ridge is given, so that nothing else moves.
name: ablation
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
  scsl: {dim: 6, ridge: 1}
  no-hsic: {method: scsl, dim: 6, ridge: 1, alpha: 0}
  no-ridge: {method: scsl, dim: 6, ridge: 0}
  two-dims: {method: scsl, dim: 2, ridge: 1}
table:
  label: tab:ablation
  caption: Ablation on Set B, in MAP
  digits: 3
  chance: false
  names:
    ablation: Set B
    no-hsic: {math: '$\alpha = 0$'}
    no-ridge: No ridge
    two-dims: {math: '$k = 2$'}
figures: {draw: []}

dataset:
  missing_views: true
  unlabelled: keep
  source:
    kind: arrays
    all: {views: {image: "f.npz:image", text: "f.npz:text"}, labels: "f.npz:labels"}
methods:
  ppr: {landmarks: 20}
  pairs: {method: ppr, relevance: pair, dim: 6, landmarks: 20}
  bank: {method: cca, dim: 2, ridge: 1, hubness: bank}
training: {label_noise: 0.2, noise_kind: symmetric, pair_noise: 0.1, paired_share: 0.9}

dataset:
  source:
    kind: arrays
    all: {views: {image: "f.npz:image", text: "f.npz:text"}, labels: "f.npz:labels"}
    split: {test: 0.4}
preprocess: {image: [standardize]}
evaluation: {gallery: train}
methods:
  scsl: {dim: 3}
  cca: {dim: 3, tune: true, preprocess: [l2, {pca: 4}]}
  scratch: {landmarks: 20, bits: 8, database: learnt}
  dscmr: {hidden: [8], dim: 4, epochs: 2}
  mine: {method: "mine.py:Mine"}
  subclass: {method: "mine.py:Subclass", dim: 2}

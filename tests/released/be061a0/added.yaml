dataset:
  source:
    kind: arrays
    all: {views: {image: "f.npz:image", text: "f.npz:text"}, labels: "f.npz:labels"}
    split: {test: 0.4}
methods: {cca: {dim: 3}, scsl: {dim: 3}}

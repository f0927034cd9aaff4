dataset:
  source:
    kind: arrays
    all: {views: {image: "f.npz:image", text: "f.npz:text"}, labels: "f.npz:labels"}
    split: {test: 0.4}
repeats: {count: 3, vary: split}
training: {label_noise: {each: [0, 0.4]}, row_share: 0.9}
methods: {gmlda: {dim: 3}, scsl: {dim: 3}}

dataset:
  source:
    kind: arrays
    all: {views: {image: "f.npz:image", text: "f.npz:text"}, labels: "f.npz:labels"}
    split: {test: 0.4}
repeats: 2
methods:
  cvh: {bits: {each: [4, 8]}}
  cca: {binarize: itq, bits: {each: [4, 8]}}

# Generated collages of handwritten digits, with careless tags. It needs no download.
dataset:
  source: {kind: demo}
  shape: {train: 1500, test: 1000, labels: 10, views: {image: 192, text: 42}}
methods:
  cca: {dim: 10}
  pls: {dim: 10}
  gmlda: {dim: 10}
  regression:
  scsl: {dim: 10}

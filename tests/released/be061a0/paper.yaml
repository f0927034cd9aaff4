dataset:
  source:
    kind: arrays
    all: {views: {image: "f.npz:image", text: "f.npz:text"}, labels: "f.npz:labels"}
    split: {test: 0.4}
evaluation: {metrics: [map, ndcg@5, median-rank]}
methods:
  cca: {tune: true}
  pls: {dim: 9}
  mine: {method: "mine.py:Mine", tune: true}
  scsl: {dim: 3}
published: {source: A paper, map: {scsl: {image->text: 0.3, text->image: 0.2}}}
figures: {draw: [precision-recall, sweep, objective, per-label]}

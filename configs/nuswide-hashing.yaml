# Hashing on NUS-WIDE's 21 commonest concepts: 2,100 queries search the other 193,734 pairs.
# Put the publisher's files under data/nuswide, as for the config nuswide.
extends: parts/hashing-rows
dataset:
  source:
    kind: nuswide
    root: data/nuswide
    concepts: 21
    split: {test: 2100, gallery: rest, train: 10500, seed: 0}
  shape: {train: 10500, test: 2100, gallery: 193734, labels: 21, views: {image: 500, text: 1000}}

# Hashing on MIRFlickr-25K's usual 20,015 pairs: 2,000 queries search the other 18,015.
# Point the views and labels at your own files. The tags and labels are named as they circulate.
extends: parts/hashing-rows
dataset:
  source:
    kind: arrays
    all:
      views:
        image: data/mirflickr/image-features.npy
        text: "data/mirflickr/mirflickr25k-yall.mat:YAll"
      labels: "data/mirflickr/mirflickr25k-lall.mat:LAll"
    split: {test: 2000, gallery: rest, train: 10000, seed: 0}
  shape: {train: 10000, test: 2000, gallery: 18015, labels: 24, views: {image: 4096, text: 1386}}

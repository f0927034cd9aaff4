# VOC2007's images and labels, and Hwang and Grauman's tags.
dataset:
  download:
    - url: https://thor.robots.ox.ac.uk/pascal/VOC/voc2007/VOCtrainval_06-Nov-2007.tar
      checksum: md5:c52e279531787c972589f7e41ab4ae64
      into: data/voc2007
    - url: https://thor.robots.ox.ac.uk/pascal/VOC/voc2007/VOCtest_06-Nov-2007.tar
      checksum: md5:b6e924de25625d8de591ea690078ad9f
      into: data/voc2007
    # A third party's copies of Hwang and Grauman's files.
    - url: https://raw.githubusercontent.com/TongJiayan/Multimodal-Retrieve/4a30add0eaa84a1c9b12928eec81c136f72917cb/data/pascal/train.mat
      checksum: git:dc4d25b7da0eaad2da629fa26afa997f01da1353
      into: data/voc2007
    - url: https://raw.githubusercontent.com/TongJiayan/Multimodal-Retrieve/4a30add0eaa84a1c9b12928eec81c136f72917cb/data/pascal/test.mat
      checksum: git:db73ffe66add331319901292772c85dc4a5cf829
      into: data/voc2007

# The SCSL paper's VOC2007 subset, from public downloads alone. The tags are model-labelled,
# by a detector, so these are not the paper's features. Needs the [detect] extra.
#   scsl train --config voc-public.yaml --download
extends: voc
dataset:
  path: data/voc-public.h5
  download:
    - url: https://thor.robots.ox.ac.uk/pascal/VOC/voc2007/VOCtrainval_06-Nov-2007.tar
      checksum: md5:c52e279531787c972589f7e41ab4ae64
      into: data/voc2007
    - url: https://thor.robots.ox.ac.uk/pascal/VOC/voc2007/VOCtest_06-Nov-2007.tar
      checksum: md5:b6e924de25625d8de591ea690078ad9f
      into: data/voc2007
  source:
    text: {ranks: null, detector: facebook/detr-resnet-50}
  shape: {views: {image: 2048, text: 90}}
figures:  # to name sweep is to have a report run it, for the paper's Fig. 5
  draw: [sweep, precision-recall, precision-scope, per-label, examples, objective,
         label-correlation, times]
published: null

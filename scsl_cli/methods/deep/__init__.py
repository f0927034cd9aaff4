"""Small networks on fixed features, one for each view.

No CNN is fine-tuned, and the defaults are set to learn on a CPU, so the scores are not comparable
with those of their papers. Fitting needs the `deep` extra (PyTorch). A saved model runs without it.

All differ from their authors' code in the same way. Each view is centred and scaled to a mean
variance of 1, and gets Gaussian `noise` in training. An epoch shuffles the items and draws one
caption of each, so an image's other captions are never its negatives. Weights start uniform within
±1/√inputs, and Adam trains them without weight decay.

The number of epochs is chosen by MAP on at most 1,000 held-out training items. A method that has
`relevance` scores those under that rule, and the others by whether an item finds its own partner. A
strict rule can choose the epoch badly: give the row `relevance: any` to avoid that. `sdml` goes by
its error on the labels. `djsrh`, `dgcpn` and `ucch` run all their epochs, as they score worse when
stopped by partners. A seed decides the fit on one machine with one number of threads.

The networks are narrower than their authors', whose widths `hidden` can restore. The starting
values were chosen on held-out training items: those of `contrastive` on Flickr8k, and the others on
Wikipedia, VOC2007 and NUS-WIDE data.
"""

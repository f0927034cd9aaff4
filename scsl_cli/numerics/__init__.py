"""The mathematics that methods share: views and their moments, linear algebra, kernels and graphs.

Start with `view`. Nothing here knows of estimators, configs or files.
"""

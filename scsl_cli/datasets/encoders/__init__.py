"""From raw images and text to features. A dataset records its encoders, for new queries."""

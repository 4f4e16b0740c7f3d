"""A pretrained encoder under the back end."""

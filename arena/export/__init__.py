"""Policies that leave Arena, as ONNX or as plain Python, and networks that come in."""

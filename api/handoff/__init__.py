"""Packets that transfer ownership."""

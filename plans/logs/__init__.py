"""Reads progress logs and handoff notes, in any style."""

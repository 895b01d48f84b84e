"""Releases: the unpacked copies of WEBAPPS that workers run."""

"""Releases: the snapshots of WEBAPPS that workers run, and the deploys from one to the next."""

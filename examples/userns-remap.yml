# For an engine with userns-remap. The workers, Apache and the database stay remapped. See docs/hosts.md.
services:
  sidecar:
    userns_mode: host # Only the host's own root may use the Docker socket.
    cap_add: [DAC_OVERRIDE, FOWNER] # The volumes belong to the remapped root.
  init:
    userns_mode: host # It shares the releases with the sidecar.
    cap_add: [FOWNER]

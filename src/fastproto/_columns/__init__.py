"""The machinery behind `fastproto.batch`."""

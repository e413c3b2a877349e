"""YAML as another spelling of ProtoJSON. `ruamel.yaml` scans and emits it; the native JSON code does the rest."""

try:
    import ruamel.yaml  # noqa: F401
except ImportError as error:
    raise ImportError("YAML needs ruamel.yaml: pip install 'fastproto-codec[yaml]'") from error

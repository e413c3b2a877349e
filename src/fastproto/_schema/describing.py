from fastproto._schema.build.files import descriptor_set_of as descriptor_set  # noqa: F401

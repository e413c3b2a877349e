from tests.files.old_file import path  # noqa: F401
from tests.files.servers import ftp, memory, s3, s3_server, web  # noqa: F401

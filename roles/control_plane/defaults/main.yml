---
control_plane_timeout: 900

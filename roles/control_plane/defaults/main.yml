---
control_plane_drained: false
control_plane_timeout: 900
control_plane_only_new: false

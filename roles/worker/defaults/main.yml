---
worker_timeout: 900

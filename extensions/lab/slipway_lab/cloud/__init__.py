"""The lab's cloud API: moto behind a layer that refuses what AWS refuses. See docs/lab-cloud.md."""

greeting: hello
replicas: 1
extras: true

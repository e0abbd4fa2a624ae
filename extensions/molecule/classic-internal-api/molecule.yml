---
# Workers reach the API through a Classic balancer.
{}

# A made-up policy for a made-up fleet.
default_environment: production
sensitive: ["*password*"]
groups:
  - name: common
    classes: [profile::base]
    parameters: {ntp_server: ntp.demo.test}
  - name: web
    rule: name ~ '^web\d+\.'
    classes: {role::web: {workers: 8}}
    groups:
      - name: web canaries
        description: The new web tier, on Debian 12 and later
        rule: facts.os.family = "Debian" and facts.os.release.major >= 12
        rollout: {steps: [10, 25, 50, 75, 100], soak: 20s}
        environment: canary
        classes: {role::web: {workers: 16}}
  - name: redis 8
    description: An upgrade whose package is missing
    rule: name ~ '^cache'
    rollout: {steps: [25, 100], soak: 1m}
    environment: feature_redis8
  - name: databases
    rule: name ~ '^db'
    classes: [role::database]
    parameters: {db_password: not-a-real-secret}
  - name: staging site
    rule: facts.site = "stage"
    environment: staging
  - name: labs
    rule: name ~ '^lab'
    environment: development
    groups:
      - name: branch tests
        rule: facts.agent_specified_environment ~ '^feature_'
        environment_from: facts.agent_specified_environment
  - name: new mail stack
    description: A mistake, since this fact exists only in production
    rule: name ~ '^mail' and facts.mail_stack = "legacy"
    environment: staging
  - name: minions
    rule: grains.kernel = "Linux"
    states: [common, monitoring.agent]

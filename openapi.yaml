components:
  responses:
    Refused:
      content:
        application/problem+json:
          schema:
            "$ref": "#/components/schemas/Problem"
      description: Refused, with the cause; nothing changed
    Unavailable:
      content:
        application/problem+json:
          schema:
            "$ref": "#/components/schemas/Problem"
      description: The database is down or the replica is overloaded; see `Retry-After`
  schemas:
    Action:
      oneOf:
        - properties:
            pin:
              "$ref": "#/components/schemas/NewPin"
          required:
            - pin
          type: object
        - description: Also cancels a scheduled pin.
          enum:
            - unpin
          type: string
        - description: Keeps the node's last answers whole.
          properties:
            freeze:
              "$ref": "#/components/schemas/NewFreeze"
              description: Keeps the node's last answers whole.
          required:
            - freeze
          type: object
        - enum:
            - thaw
          type: string
        - description: Replaces the assignment.
          properties:
            assign:
              "$ref": "#/components/schemas/Assignment"
              description: Replaces the assignment.
          required:
            - assign
          type: object
        - description: Alters the assignment by a JSON merge patch (RFC 7396), in which null removes a key.
          properties:
            patch:
              description: Alters the assignment by a JSON merge patch (RFC 7396), in which null removes a key.
              type: object
          required:
            - patch
          type: object
        - description: Makes the assignment add to the policy's classes and parameters, and remove from them, so that Puppet gets these.
          properties:
            adopt:
              "$ref": "#/components/schemas/Adopted"
              description: Makes the assignment add to the policy's classes and parameters, and remove from them, so that Puppet gets these.
          required:
            - adopt
          type: object
        - description: The same for Salt's states and pillar.
          properties:
            adopt_minion:
              "$ref": "#/components/schemas/AdoptedMinion"
              description: The same for Salt's states and pillar.
          required:
            - adopt_minion
          type: object
        - enum:
            - unassign
          type: string
        - description: Drops from the assignment what the policy would give anyway.
          enum:
            - prune
          type: string
        - enum:
            - release
          type: string
        - enum:
            - forget
          type: string
    Adopted:
      additionalProperties: false
      description: What another classifier tells Puppet about a node.
      properties:
        classes:
          "$ref": "#/components/schemas/Classes"
          default: {}
        environment:
          default: null
          oneOf:
            - "$ref": "#/components/schemas/EnvName"
            - type: "null"
        parameters:
          type:
            - object
            - "null"
      type: object
    AdoptedMinion:
      additionalProperties: false
      description: What another classifier tells Salt about a minion.
      properties:
        environment:
          "$ref": "#/components/schemas/EnvName"
          description: By Salt's name for it.
        pillar:
          type:
            - object
            - "null"
        states:
          items:
            "$ref": "#/components/schemas/StateName"
          type:
            - array
            - "null"
      required:
        - environment
        - states
      type: object
    AnswerRequest:
      additionalProperties: false
      properties:
        names:
          items:
            "$ref": "#/components/schemas/NodeName"
          maxItems: 1000
          type:
            - array
            - "null"
      required:
        - names
      type: object
    Answers:
      properties:
        items:
          description: In order of name.
          items:
            "$ref": "#/components/schemas/WouldGet"
          type: array
      required:
        - items
      type: object
    Applied:
      properties:
        changed:
          description: False if this document was already in force.
          type: boolean
        released:
          description: Nodes whose hold the new policy ended.
          items:
            "$ref": "#/components/schemas/NodeName"
          type: array
        version:
          format: int64
          type: integer
      required:
        - version
        - changed
        - released
      type: object
    Assignment:
      additionalProperties: false
      description: A node's own lasting record.
      properties:
        classes:
          "$ref": "#/components/schemas/Classes"
          default: {}
        data:
          description: Hiera data.
          type:
            - object
            - "null"
        environment:
          default: null
          oneOf:
            - "$ref": "#/components/schemas/EnvName"
            - type: "null"
        labels:
          type:
            - object
            - "null"
        parameters:
          type:
            - object
            - "null"
        remove:
          default: {}
          oneOf:
            - "$ref": "#/components/schemas/Removal"
            - type: "null"
        states:
          default: []
          items:
            "$ref": "#/components/schemas/State"
          type:
            - array
            - "null"
      type: object
    Candidate:
      description: A source that names an environment for the node.
      properties:
        environment:
          oneOf:
            - "$ref": "#/components/schemas/EnvName"
              description: Absent when the source is `provisional`.
            - type: "null"
        group:
          description: For a rule, its group. For `provisional`, the group that awaits facts.
          type:
            - string
            - "null"
        source:
          "$ref": "#/components/schemas/Source"
      required:
        - source
      type: object
    Cause:
      description: Why a node's answer changed.
      properties:
        by:
          "$ref": "#/components/schemas/Signature"
        facts:
          items:
            "$ref": "#/components/schemas/FactChange"
          type: array
        kind:
          description: "`facts`, `grains`, `trusted`, `import`, `first_contact`, or an event's kind such as `pin.set`."
          type: string
      required:
        - kind
        - by
      type: object
    ChangeReport:
      properties:
        dry_run:
          type: boolean
        items:
          items:
            "$ref": "#/components/schemas/NodeChange"
          type: array
        unknown:
          description: What the change gives nodes, and their environment lacks.
          items:
            "$ref": "#/components/schemas/Unknown"
          type: array
      required:
        - dry_run
        - items
      type: object
    ChangeRequest:
      additionalProperties: false
      description: Changes many nodes, all or nothing.
      properties:
        action:
          default: null
          oneOf:
            - "$ref": "#/components/schemas/Action"
              description: Done to the nodes in `names` and those that match `query`.
            - type: "null"
        allow_new:
          default: false
          description: Accepts a new name that looks like the short form of a known node.
          type: boolean
        allow_unknown:
          default: false
          description: Accepts classes, parameters and states that an environment lacks.
          type: boolean
        dry_run:
          default: false
          description: Reports the effect, and changes nothing.
          type: boolean
        each:
          default: []
          description: Further actions, each on its own node, in order.
          items:
            "$ref": "#/components/schemas/NodeAction"
          type:
            - array
            - "null"
        max_changes:
          default: null
          description: Refuses the change if it alters more nodes.
          format: int64
          minimum: 0
          type:
            - integer
            - "null"
        names:
          default: []
          items:
            "$ref": "#/components/schemas/NodeName"
          type:
            - array
            - "null"
        query:
          default: null
          type:
            - string
            - "null"
        reason:
          default: null
          type:
            - string
            - "null"
        replace:
          default: false
          description: Replaces a pin or a freeze that someone else owns.
          type: boolean
        states:
          additionalProperties:
            type: string
          default: {}
          description: Fails with 412 if one of these nodes no longer has the `state` that a dry run gave for it.
          propertyNames:
            description: A certname or minion id, folded to lower case.
            example: web01.example.com
            pattern: "^[A-Za-z0-9_][A-Za-z0-9._-]{0,252}$"
            type: string
          type:
            - object
            - "null"
      type: object
    Checks:
      description: What `holdfast doctor` needs to know of a node.
      properties:
        environments:
          description: The environments that the policy, pins and assignments can send Puppet nodes to.
          items:
            "$ref": "#/components/schemas/EnvName"
          type: array
        has_data:
          description: Whether the policy, or this node's assignment, has Hiera data.
          type: boolean
        unknown:
          description: What nodes get, and their environment lacks.
          items:
            "$ref": "#/components/schemas/Unknown"
          type: array
        warnings:
          items:
            "$ref": "#/components/schemas/Warning"
          type: array
      required:
        - warnings
        - environments
      type: object
    Choices:
      additionalProperties: false
      description: What people have chosen for one node.
      properties:
        assigned_by:
          oneOf:
            - "$ref": "#/components/schemas/Signature"
            - type: "null"
        assignment:
          oneOf:
            - "$ref": "#/components/schemas/Assignment"
            - type: "null"
        frozen:
          additionalProperties:
            "$ref": "#/components/schemas/FrozenAnswer"
          description: The answers that the freeze keeps.
          propertyNames:
            description: Who asks about a node.
            enum:
              - puppet
              - salt
            type: string
          type:
            - object
            - "null"
        keeps_order:
          description: The assignment comes in the order written even under a policy of edition 1.
          type: boolean
        overrides:
          "$ref": "#/components/schemas/Overrides"
        pin:
          oneOf:
            - "$ref": "#/components/schemas/Pin"
            - type: "null"
      type: object
    ClassList:
      additionalProperties: false
      description: A Puppet environment's classes.
      properties:
        classes:
          additionalProperties:
            items:
              "$ref": "#/components/schemas/ClassParameterName"
            type: array
          description: Each class, with the names of its parameters.
          propertyNames:
            description: A Puppet class, such as `role::web`.
            maxLength: 253
            pattern: "^[a-z][A-Za-z0-9_]*(::[a-z][A-Za-z0-9_]*)*$"
            type: string
          type:
            - object
            - "null"
        complete:
          description: False if some may be missing, as when a file did not parse. An unknown name is then only a warning.
          type: boolean
      required:
        - classes
        - complete
      type: object
    ClassName:
      description: A Puppet class, such as `role::web`.
      maxLength: 253
      pattern: "^[a-z][A-Za-z0-9_]*(::[a-z][A-Za-z0-9_]*)*$"
      type: string
    ClassParameterName:
      description: A parameter of a Puppet class.
      pattern: "^[a-z_][A-Za-z0-9_]{0,252}$"
      type: string
    Classes:
      description: A map of class to parameters, or a list of classes.
      oneOf:
        - additionalProperties:
            type:
              - object
              - "null"
          type: object
        - items:
            type:
              - string
              - object
          type: array
        - type: "null"
    CodeChange:
      description: The effect of replacing an environment's classes or states.
      properties:
        added:
          description: The first 20 that are new.
          items:
            type: string
          type: array
        changed:
          description: False if the list was already so.
          type: boolean
        complete:
          type: boolean
        count:
          description: How many classes or states it has.
          minimum: 0
          type: integer
        environment:
          "$ref": "#/components/schemas/EnvName"
        removed:
          description: The first 20 that are gone.
          items:
            type: string
          type: array
        tool:
          "$ref": "#/components/schemas/Tool"
      required:
        - tool
        - environment
        - changed
        - complete
        - count
        - added
        - removed
      type: object
    ComparisonTrace:
      description: A comparison, with the value that the node really has.
      properties:
        holds:
          type: boolean
        path:
          type: string
        text:
          type: string
        value:
          description: Null when the path is missing.
      required:
        - text
        - path
        - value
        - holds
      type: object
    ContactSummary:
      description: A node's dealings with Puppet or with Salt.
      properties:
        gathered_at:
          description: When the cached facts or grains were gathered.
          format: date-time
          type:
            - string
            - "null"
        last_served_at:
          format: date-time
          type:
            - string
            - "null"
        last_served_to:
          type:
            - string
            - "null"
        served:
          oneOf:
            - "$ref": "#/components/schemas/EnvName"
            - type: "null"
        served_source:
          oneOf:
            - "$ref": "#/components/schemas/Source"
            - type: "null"
        tool:
          "$ref": "#/components/schemas/Tool"
      required:
        - tool
      type: object
    Count:
      properties:
        count:
          format: int64
          minimum: 0
          type: integer
        values:
          description: One for each path in `by`.
          items: {}
          type: array
      required:
        - values
        - count
      type: object
    Counts:
      properties:
        by:
          items:
            type: string
          type: array
        items:
          description: The largest first. Counted by `group`, `class` or `warning`, a node counts once for each it has.
          items:
            "$ref": "#/components/schemas/Count"
          type: array
        total:
          format: int64
          minimum: 0
          type: integer
      required:
        - total
        - by
        - items
      type: object
    Credential:
      description: A token or a certificate grant.
      properties:
        created_at:
          format: date-time
          type: string
        created_by:
          type: string
        expires_at:
          format: date-time
          type:
            - string
            - "null"
        last_used_at:
          format: date-time
          type:
            - string
            - "null"
        name:
          type: string
        role:
          "$ref": "#/components/schemas/Role"
        scope:
          oneOf:
            - "$ref": "#/components/schemas/Scope"
            - type: "null"
        token:
          description: The secret, shown only when the token is made.
          type:
            - string
            - "null"
      required:
        - name
        - role
        - created_by
        - created_at
      type: object
    Delegation:
      additionalProperties: false
      description: Has the group's children come from a document of their own.
      properties:
        environments:
          description: Patterns for the environments that the part may send nodes to. Left out, it may name none.
          items:
            "$ref": "#/components/schemas/Title"
          type:
            - array
            - "null"
        part:
          "$ref": "#/components/schemas/PartName"
      required:
        - part
      type: object
    DeviceLogin:
      description: What a person must do in a browser, after RFC 8628.
      properties:
        device_code:
          type: string
        expires_in:
          format: int64
          minimum: 0
          type: integer
        interval:
          description: Seconds between polls.
          format: int64
          minimum: 0
          type: integer
        user_code:
          type: string
        verification_uri:
          type: string
        verification_uri_complete:
          type:
            - string
            - "null"
      required:
        - device_code
        - user_code
        - verification_uri
        - expires_in
        - interval
      type: object
    DevicePoll:
      additionalProperties: false
      properties:
        device_code:
          type: string
      required:
        - device_code
      type: object
    Difference:
      allOf:
        - "$ref": "#/components/schemas/Item"
        - properties:
            new: {}
            old: {}
          type: object
      description: An item that two answers disagree on. `old` or `new` is left out where the item is absent.
    Effect:
      enum:
        - added
        - removed
        - changed
      type: string
    EnvName:
      description: The name of an environment. Only Salt's may have `-` and `.`.
      example: production
      pattern: "^[A-Za-z0-9_][A-Za-z0-9_.-]{0,252}$"
      type: string
    Environment:
      description: A deployed environment, and the lists that have it.
      properties:
        name:
          "$ref": "#/components/schemas/EnvName"
        puppet:
          type: boolean
        salt:
          type: boolean
      required:
        - name
        - puppet
        - salt
      type: object
    EnvironmentList:
      additionalProperties: false
      properties:
        dry_run:
          type: boolean
        names:
          items:
            "$ref": "#/components/schemas/EnvName"
          minItems: 1
          type: array
        reason:
          type:
            - string
            - "null"
      required:
        - names
      type: object
    EnvironmentLists:
      additionalProperties: false
      description: Null stands for a list that is not kept.
      properties:
        puppet:
          items:
            "$ref": "#/components/schemas/EnvName"
          type:
            - array
            - "null"
          uniqueItems: true
        salt:
          items:
            "$ref": "#/components/schemas/EnvName"
          type:
            - array
            - "null"
          uniqueItems: true
      type: object
    EnvironmentSync:
      description: The effect of replacing a list.
      properties:
        added:
          items:
            "$ref": "#/components/schemas/EnvName"
          type: array
        removed:
          items:
            "$ref": "#/components/schemas/EnvName"
          type: array
        stranded:
          description: Nodes whose environment is not on the list. They stay there.
          items:
            "$ref": "#/components/schemas/Stranded"
          type: array
        unknown:
          description: What nodes get, and their environment lacks.
          items:
            "$ref": "#/components/schemas/Unknown"
          type: array
        unpinned:
          description: Nodes whose pin ends with its environment.
          items:
            "$ref": "#/components/schemas/NodeName"
          type: array
      required:
        - added
        - removed
        - stranded
      type: object
    Event:
      allOf:
        - "$ref": "#/components/schemas/EventDetail"
        - properties:
            actor:
              description: For `node.moved` and `node.changed`, whoever caused the change.
              type: string
            at:
              format: date-time
              type: string
            id:
              description: No event ever appears with a lower id than one already listed.
              format: int64
              type: integer
            kind:
              description: Such as `pin.set` or `node.moved`.
              type: string
            node:
              oneOf:
                - "$ref": "#/components/schemas/NodeName"
                - type: "null"
            policy_version:
              description: The policy in force.
              format: int64
              type: integer
          required:
            - id
            - at
            - kind
            - actor
            - policy_version
          type: object
    EventDetail:
      description: The parts of an event that depend on its kind.
      properties:
        after:
          description: What replaced it, or the run that the event is about.
        before:
          description: The pin, assignment, hold, freeze, grant, list or state of a roll-out that was replaced.
        cause:
          default: null
          description: "`facts`, `grains`, `trusted`, `import`, `first_contact`, or the kind of the event that caused this one."
          type:
            - string
            - "null"
        caused_at:
          default: null
          format: date-time
          type:
            - string
            - "null"
        caused_by_version:
          default: null
          description: With the cause `policy.applied`, that version. It can be earlier than the one in force.
          format: int64
          type:
            - integer
            - "null"
        changes:
          default: []
          description: The classes, parameters and states that differ from the previous answer.
          items:
            "$ref": "#/components/schemas/Difference"
          type: array
        facts:
          default: []
          description: The old and new values of the deciding facts.
          items:
            "$ref": "#/components/schemas/FactChange"
          type: array
        from:
          default: null
          oneOf:
            - "$ref": "#/components/schemas/EnvName"
              description: The node's environment before.
            - type: "null"
        group:
          default: null
          description: The group whose rule decided, or whose roll-out changed.
          type:
            - string
            - "null"
        reason:
          default: null
          type:
            - string
            - "null"
        served_to:
          default: null
          description: The caller that got the new answer.
          type:
            - string
            - "null"
        source:
          default: null
          oneOf:
            - "$ref": "#/components/schemas/Source"
            - type: "null"
        to:
          default: null
          oneOf:
            - "$ref": "#/components/schemas/EnvName"
              description: The node's environment after.
            - type: "null"
        tool:
          default: null
          oneOf:
            - "$ref": "#/components/schemas/Tool"
            - type: "null"
      type: object
    Evidence:
      description: Counts of nodes, never of runs.
      properties:
        failed:
          description: Those of any step that have failed since their move, and were not failing before.
          format: int64
          minimum: 0
          type: integer
        live:
          description: Those of the step that can give evidence.
          format: int64
          minimum: 0
          type: integer
        nodes:
          description: Those of the present step.
          format: int64
          minimum: 0
          type: integer
        passed:
          description: Those of the step with a real, good run on the new answer.
          format: int64
          minimum: 0
          type: integer
        total:
          description: The nodes that the roll-out reaches, in all its steps.
          format: int64
          minimum: 0
          type: integer
      required:
        - total
        - nodes
        - live
        - passed
        - failed
      type: object
    Explanation:
      allOf:
        - "$ref": "#/components/schemas/NodeDetail"
        - properties:
            answer:
              type: object
            known:
              description: False for a name that holdfast has no record of; the rest is what it would get.
              type: boolean
            now:
              description: The database's clock, for working out ages.
              format: date-time
              type: string
            origins:
              description: Where each class, parameter and state came from.
              items:
                "$ref": "#/components/schemas/Origin"
              type: array
            overridden:
              description: The sources that the deciding one overrode, in order of precedence.
              items:
                "$ref": "#/components/schemas/Candidate"
              type: array
            placed_by:
              oneOf:
                - "$ref": "#/components/schemas/Cause"
                  description: What put the node in the environment that it was last served.
                - type: "null"
            policy_version:
              format: int64
              type: integer
            removed:
              description: What a group gave and the answer lacks, each with the group or the assignment that took it away.
              items:
                "$ref": "#/components/schemas/Origin"
              type: array
            rules:
              description: How each group judged the node.
              items:
                "$ref": "#/components/schemas/GroupTrace"
              type: array
            tool:
              "$ref": "#/components/schemas/Tool"
          required:
            - known
            - tool
            - policy_version
            - overridden
            - rules
            - origins
            - answer
            - now
          type: object
      description: What a node would get now, and why.
    Export:
      additionalProperties: false
      description: All that people have told holdfast.
      properties:
        complete:
          description: Always true. It comes last, so that a file that was cut short is refused.
          type: boolean
        environments:
          "$ref": "#/components/schemas/EnvironmentLists"
        holdfast_export:
          description: "The version of this format: 1."
          format: int32
          minimum: 0
          type: integer
        nodes:
          additionalProperties:
            "$ref": "#/components/schemas/Choices"
          propertyNames:
            description: A certname or minion id, folded to lower case.
            example: web01.example.com
            pattern: "^[A-Za-z0-9_][A-Za-z0-9._-]{0,252}$"
            type: string
          type:
            - object
            - "null"
        parts:
          additionalProperties:
            type: string
          description: The documents of the policy's delegated parts.
          propertyNames:
            description: The name of a delegated part of the policy.
            example: web
            pattern: "^[a-z0-9][a-z0-9_-]{0,62}$"
            type: string
          type:
            - object
            - "null"
        policy:
          description: The policy as it was written.
          type: string
        policy_edition:
          description: "The edition of the language in which the policy is read. Default: 1, which sorts answers."
          format: int32
          maximum: 2
          minimum: 1
          type:
            - integer
            - "null"
        rollouts:
          additionalProperties:
            "$ref": "#/components/schemas/RolloutShare"
          description: How far each roll-out had come.
          propertyNames:
            type: string
          type:
            - object
            - "null"
      required:
        - holdfast_export
        - environments
        - policy
        - nodes
        - complete
      type: object
    FactChange:
      description: The old and new value of a path that rules read.
      properties:
        new: {}
        old: {}
        path:
          type: string
      required:
        - path
        - old
        - new
      type: object
    FactImport:
      properties:
        items:
          description: One for each line, in order.
          items:
            "$ref": "#/components/schemas/Receipt"
          type: array
      required:
        - items
      type: object
    FactReport:
      additionalProperties: false
      description: A Puppet node's facts. Every field is optional.
      properties:
        age:
          default: null
          description: Seconds since the facts were gathered, by the sender's clock.
          format: double
          minimum: 0
          type:
            - number
            - "null"
        collected_in:
          default: null
          oneOf:
            - "$ref": "#/components/schemas/EnvName"
              description: The environment in which the agent gathered the facts.
            - type: "null"
        facts:
          type:
            - object
            - "null"
        run:
          default: null
          description: Identifies the agent run.
          type:
            - string
            - "null"
        timestamp:
          default: null
          description: The agent's own time stamp, used only to recognise a duplicate.
          type:
            - string
            - "null"
        trusted:
          description: Data from the node's certificate. Left out, the cached data stays.
          type:
            - object
            - "null"
      type: object
    Facts:
      properties:
        facts:
          type:
            - object
            - "null"
        facts_gathered_at:
          format: date-time
          type:
            - string
            - "null"
        grains:
          type:
            - object
            - "null"
        grains_gathered_at:
          format: date-time
          type:
            - string
            - "null"
        name:
          "$ref": "#/components/schemas/NodeName"
        trusted:
          type:
            - object
            - "null"
      required:
        - name
      type: object
    ForemanUpload:
      description: What Foreman's `node.rb` uploads. Its `name` is the node's own word, and is not read.
      properties:
        certname:
          "$ref": "#/components/schemas/NodeName"
        facts:
          type: object
      required:
        - certname
        - facts
      type: object
    Freeze:
      description: Who keeps a node on its last answers, and for how long.
      properties:
        created_at:
          format: date-time
          type: string
        expires_at:
          format: date-time
          type:
            - string
            - "null"
        owner:
          type: string
        reason:
          type:
            - string
            - "null"
      required:
        - owner
        - created_at
      type: object
    FrozenAnswer:
      additionalProperties: false
      description: One tool's answer, as a freeze keeps it.
      properties:
        classes:
          "$ref": "#/components/schemas/Classes"
        data:
          type: object
        environment:
          "$ref": "#/components/schemas/EnvName"
        parameters:
          type: object
        sent_as:
          "$ref": "#/components/schemas/EnvName"
          description: The tool's name for that environment.
        states:
          items:
            "$ref": "#/components/schemas/State"
          type: array
      required:
        - environment
        - sent_as
      type: object
    GrainReport:
      additionalProperties: false
      description: A minion's grains.
      properties:
        age:
          default: null
          description: Seconds since the grains were gathered, by the sender's clock.
          format: double
          minimum: 0
          type:
            - number
            - "null"
        grains:
          type:
            - object
            - "null"
      type: object
    Grant:
      additionalProperties: false
      description: Asks for a new token, or grants a role to a certificate's name.
      properties:
        expires_at:
          format: date-time
          type:
            - string
            - "null"
        expires_in:
          description: Seconds from now, instead of `expires_at`.
          format: int64
          minimum: 0
          type:
            - integer
            - "null"
        name:
          "$ref": "#/components/schemas/Title"
        reason:
          type:
            - string
            - "null"
        role:
          "$ref": "#/components/schemas/Role"
        scope:
          oneOf:
            - "$ref": "#/components/schemas/Scope"
            - type: "null"
      required:
        - name
        - role
      type: object
    Grantee:
      enum:
        - group
        - person
      type: string
    GroupCount:
      properties:
        count:
          format: int64
          minimum: 0
          type: integer
        depth:
          minimum: 0
          type: integer
        name:
          type: string
      required:
        - name
        - depth
        - count
      type: object
    GroupDocument:
      additionalProperties: false
      description: A set of nodes, and what they get.
      properties:
        classes:
          "$ref": "#/components/schemas/Classes"
        data:
          description: Hiera data.
          type:
            - object
            - "null"
        delegate:
          "$ref": "#/components/schemas/Delegation"
        description:
          type:
            - string
            - "null"
        environment:
          "$ref": "#/components/schemas/EnvName"
        environment_from:
          description: A path whose value is the environment.
          type: string
        groups:
          description: Children match only where this group does, and come right after it.
          items:
            "$ref": "#/components/schemas/GroupDocument"
          type:
            - array
            - "null"
        merge:
          oneOf:
            - "$ref": "#/components/schemas/Merge"
            - type: "null"
        name:
          "$ref": "#/components/schemas/Title"
        parameters:
          description: Puppet's top-scope variables and Salt's pillar.
          type:
            - object
            - "null"
        percent:
          description: Keeps this share of the matching nodes. Raising it only adds nodes.
          format: double
          maximum: 100
          minimum: 0
          type: number
        remove:
          oneOf:
            - "$ref": "#/components/schemas/Removal"
            - type: "null"
        rollout:
          "$ref": "#/components/schemas/Rollout"
        rule:
          description: Without a rule, the group matches all that its parent does.
          type: string
        states:
          items:
            "$ref": "#/components/schemas/State"
          type:
            - array
            - "null"
      required:
        - name
      type: object
    GroupOutcome:
      enum:
        - matched
        - not_matched
        - outside_percent
      type: string
    GroupTrace:
      description: How one group judged the node. The children of a group that does not match are never asked.
      properties:
        comparisons:
          items:
            "$ref": "#/components/schemas/ComparisonTrace"
          type: array
        depth:
          minimum: 0
          type: integer
        environment:
          oneOf:
            - "$ref": "#/components/schemas/EnvName"
              description: The environment that the group names, or found for this node.
            - type: "null"
        environment_from:
          oneOf:
            - "$ref": "#/components/schemas/ComparisonTrace"
              description: "For `environment_from`: the path and its value; `holds` says whether it was usable."
            - type: "null"
        name:
          type: string
        outcome:
          "$ref": "#/components/schemas/GroupOutcome"
        percent:
          format: double
          type:
            - number
            - "null"
        position:
          description: The node is in the group once `percent` exceeds this.
          format: double
          type:
            - number
            - "null"
        rollout:
          oneOf:
            - "$ref": "#/components/schemas/RolloutTrace"
              description: If `percent` comes from a roll-out.
            - type: "null"
        rule:
          type:
            - string
            - "null"
      required:
        - name
        - depth
        - outcome
        - comparisons
      type: object
    HistoryEntry:
      allOf:
        - "$ref": "#/components/schemas/Placement"
        - properties:
            answer:
              description: Only with `at`.
              type:
                - object
                - "null"
            id:
              format: int64
              type: integer
            name:
              "$ref": "#/components/schemas/NodeName"
            policy_version:
              format: int64
              type: integer
            since:
              format: date-time
              type: string
            tool:
              "$ref": "#/components/schemas/Tool"
          required:
            - id
            - name
            - tool
            - since
            - policy_version
          type: object
      description: An answer that a node was served from `since` until the tool's next entry.
    Hold:
      description: A node kept where it was, because its rules send it in circles.
      properties:
        environment:
          "$ref": "#/components/schemas/EnvName"
        facts:
          description: For each fact that differed, its value in each environment.
          type: object
        groups:
          description: The environment-setting groups that the node matched in the loop.
          items:
            type: string
          type: array
          uniqueItems: true
        refused:
          description: The environments of the loop, which the node is not sent to.
          items:
            "$ref": "#/components/schemas/EnvName"
          type: array
          uniqueItems: true
        since:
          format: date-time
          type: string
      required:
        - environment
        - since
        - refused
        - facts
        - groups
      type: object
    Identity:
      description: The caller, as the server knows it.
      properties:
        name:
          type: string
        role:
          "$ref": "#/components/schemas/Role"
        scope:
          oneOf:
            - "$ref": "#/components/schemas/Scope"
            - type: "null"
      required:
        - name
        - role
      type: object
    ImportedReport:
      additionalProperties: false
      description: One line of an import of facts.
      properties:
        age:
          description: Seconds since the facts were gathered, by the sender's clock.
          format: double
          minimum: 0
          type: number
        facts:
          type: object
        name:
          "$ref": "#/components/schemas/NodeName"
        timestamp:
          description: Used only to recognise a duplicate.
          type:
            - string
            - "null"
        trusted:
          description: Data from the node's certificate.
          type:
            - object
            - "null"
      required:
        - name
        - facts
        - age
      type: object
    Item:
      description: One class, parameter or state of an answer.
      properties:
        kind:
          "$ref": "#/components/schemas/ItemKind"
        name:
          description: A class parameter reads `class::parameter`, and a state `environment:state`.
          type: string
      required:
        - kind
        - name
      type: object
    ItemKind:
      enum:
        - class
        - class_parameter
        - parameter
        - state
        - data
      type: string
    LoginState:
      oneOf:
        - properties:
            state:
              enum:
                - pending
              type: string
          required:
            - state
          type: object
        - description: As `pending`, and the pause between polls must grow by 5 seconds.
          properties:
            state:
              enum:
                - slow_down
              type: string
          required:
            - state
          type: object
        - properties:
            expires_at:
              format: date-time
              type: string
            state:
              enum:
                - signed_in
              type: string
            token:
              description: A bearer token for this person.
              type: string
          required:
            - token
            - expires_at
            - state
          type: object
    Machine:
      description: What salt-cloud and the Salt master have said of the machine.
      properties:
        destroyed_at:
          default: null
          format: date-time
          type:
            - string
            - "null"
        driver:
          default: null
          type:
            - string
            - "null"
        profile:
          default: null
          type:
            - string
            - "null"
        provider:
          default: null
          type:
            - string
            - "null"
        returned_at:
          default: null
          description: When the name came back after its machine was destroyed.
          format: date-time
          type:
            - string
            - "null"
      type: object
    Merge:
      description: What a group's map does to the one that earlier groups gave.
      enum:
        - replace
        - deep
      type: string
    MinionAnswer:
      description: What Salt is told about a minion.
      properties:
        environment:
          oneOf:
            - "$ref": "#/components/schemas/EnvName"
              description: Salt's name for the environment. Null in a provisional answer.
            - type: "null"
        pillar:
          type: object
        states:
          additionalProperties:
            items:
              type: string
            type: array
          description: The states to apply, by the environment they come from.
          propertyNames:
            type: string
          type: object
      required:
        - states
        - pillar
      type: object
    NewAssignment:
      additionalProperties: false
      description: An assignment, with the reason for it.
      properties:
        classes:
          default: null
          oneOf:
            - "$ref": "#/components/schemas/Classes"
            - type: "null"
        data:
          description: Hiera data.
          type:
            - object
            - "null"
        environment:
          default: null
          oneOf:
            - "$ref": "#/components/schemas/EnvName"
            - type: "null"
        labels:
          type:
            - object
            - "null"
        parameters:
          type:
            - object
            - "null"
        reason:
          default: null
          type:
            - string
            - "null"
        remove:
          default: null
          oneOf:
            - "$ref": "#/components/schemas/Removal"
            - type: "null"
        states:
          default: null
          items:
            "$ref": "#/components/schemas/State"
          type:
            - array
            - "null"
      type: object
    NewFreeze:
      additionalProperties: false
      properties:
        expires_at:
          format: date-time
          type:
            - string
            - "null"
        expires_in:
          description: Seconds from now by the database's clock, instead of `expires_at`.
          format: int64
          minimum: 0
          type:
            - integer
            - "null"
        reason:
          type:
            - string
            - "null"
      type: object
    NewPin:
      additionalProperties: false
      properties:
        environment:
          "$ref": "#/components/schemas/EnvName"
        expires_at:
          format: date-time
          type:
            - string
            - "null"
        expires_in:
          description: Seconds from its start by the database's clock, instead of `expires_at`.
          format: int64
          minimum: 0
          type:
            - integer
            - "null"
        reason:
          type:
            - string
            - "null"
        starts_at:
          description: Schedules the pin for this time. A node has at most one scheduled pin.
          format: date-time
          type:
            - string
            - "null"
        until_deleted:
          description: Also ends the pin when its environment leaves the list.
          type: boolean
      required:
        - environment
      type: object
    NewWebhook:
      additionalProperties: false
      properties:
        format:
          "$ref": "#/components/schemas/WebhookFormat"
        kinds:
          description: Kinds of event such as `pin.set`, or families such as `pin`.
          items:
            type: string
          minItems: 1
          type: array
        name:
          "$ref": "#/components/schemas/WebhookName"
        reason:
          type:
            - string
            - "null"
        url:
          description: It must start with one of the server's `webhooks.allow` prefixes.
          type: string
      required:
        - name
        - url
        - kinds
      type: object
    NodeAction:
      additionalProperties: false
      properties:
        action:
          "$ref": "#/components/schemas/Action"
        name:
          "$ref": "#/components/schemas/NodeName"
      required:
        - name
        - action
      type: object
    NodeAnswer:
      description: What Puppet is told about a node.
      properties:
        classes:
          description: Each class with its parameters.
          type: object
        environment:
          oneOf:
            - "$ref": "#/components/schemas/EnvName"
              description: Left out of a provisional answer.
            - type: "null"
        parameters:
          type: object
      required:
        - classes
        - parameters
      type: object
    NodeChange:
      allOf:
        - "$ref": "#/components/schemas/Overrides"
        - properties:
            after:
              "$ref": "#/components/schemas/Candidate"
            before:
              "$ref": "#/components/schemas/Candidate"
            changed:
              description: False if the node was already as asked.
              type: boolean
            changes:
              description: The classes, parameters and states that change in the answer.
              items:
                "$ref": "#/components/schemas/Difference"
              type: array
            displaced:
              description: The pins of other people that the change ends, present or scheduled.
              items:
                "$ref": "#/components/schemas/Pin"
              type: array
            fallback:
              oneOf:
                - "$ref": "#/components/schemas/Candidate"
                  description: What follows when the pin ends, as things stand.
                - type: "null"
            known:
              description: Whether holdfast had a record of the node before.
              type: boolean
            name:
              "$ref": "#/components/schemas/NodeName"
            pin:
              oneOf:
                - "$ref": "#/components/schemas/Pin"
                - type: "null"
            state:
              description: In a dry run, stands for the pin, freeze, hold or assignment that the action would change.
              type:
                - string
                - "null"
            unknown:
              description: As in a `ChangeReport`, in the reply of a route for one node.
              items:
                "$ref": "#/components/schemas/Unknown"
              type: array
          required:
            - name
            - changed
            - known
            - before
            - after
          type: object
      description: The effect of a change on one node.
    NodeDetail:
      allOf:
        - "$ref": "#/components/schemas/NodeSummary"
        - properties:
            assigned_by:
              oneOf:
                - "$ref": "#/components/schemas/Signature"
                - type: "null"
            assignment:
              oneOf:
                - "$ref": "#/components/schemas/Assignment"
                - type: "null"
            contacts:
              items:
                "$ref": "#/components/schemas/ContactSummary"
              type: array
            groups:
              description: The groups that the node matches, in order.
              items:
                type: string
              type: array
            hold:
              oneOf:
                - "$ref": "#/components/schemas/Hold"
                - type: "null"
            machine:
              oneOf:
                - "$ref": "#/components/schemas/Machine"
                - type: "null"
          required:
            - groups
            - contacts
          type: object
    NodeName:
      description: A certname or minion id, folded to lower case.
      example: web01.example.com
      pattern: "^[A-Za-z0-9_][A-Za-z0-9._-]{0,252}$"
      type: string
    NodeSummary:
      allOf:
        - "$ref": "#/components/schemas/Overrides"
        - properties:
            environment:
              oneOf:
                - "$ref": "#/components/schemas/EnvName"
                  description: What the node would get now. Null while it is provisional.
                - type: "null"
            group:
              description: The group whose rule decides.
              type:
                - string
                - "null"
            last_seen:
              format: date-time
              type:
                - string
                - "null"
            name:
              "$ref": "#/components/schemas/NodeName"
            pin:
              oneOf:
                - "$ref": "#/components/schemas/Pin"
                - type: "null"
            placed_by:
              oneOf:
                - "$ref": "#/components/schemas/Cause"
                  description: "With `at`: what had put the node in that environment."
                - type: "null"
            served:
              oneOf:
                - "$ref": "#/components/schemas/EnvName"
                  description: What the node was last served.
                - type: "null"
            source:
              "$ref": "#/components/schemas/Source"
            status:
              "$ref": "#/components/schemas/Status"
            values:
              description: The value of each path in `columns`.
              type: object
            warnings:
              items:
                "$ref": "#/components/schemas/Warning"
              type: array
          required:
            - name
            - source
            - status
            - warnings
          type: object
    OnFailure:
      enum:
        - halt
        - roll_back
      type: string
    Order:
      description: The order of classes and of maps in an answer.
      enum:
        - written
        - sorted
      type: string
    Origin:
      allOf:
        - "$ref": "#/components/schemas/Item"
        - properties:
            assigned:
              description: Whether the assignment gives it, which wins over any group.
              type: boolean
            groups:
              description: The groups that give the item, in order; the last wins.
              items:
                type: string
              type: array
            value: {}
          required:
            - value
            - groups
            - assigned
          type: object
      description: Where one item of the answer came from.
    Overrides:
      description: A node's overrides, besides its pin.
      properties:
        freeze:
          default: null
          oneOf:
            - "$ref": "#/components/schemas/Freeze"
            - type: "null"
        scheduled_pin:
          default: null
          oneOf:
            - "$ref": "#/components/schemas/ScheduledPin"
            - type: "null"
        until_deleted:
          default: false
          description: The pin ends when its environment leaves the list.
          type: boolean
      type: object
    Page_Credential:
      description: One page of a list.
      properties:
        items:
          items:
            description: A token or a certificate grant.
            properties:
              created_at:
                format: date-time
                type: string
              created_by:
                type: string
              expires_at:
                format: date-time
                type:
                  - string
                  - "null"
              last_used_at:
                format: date-time
                type:
                  - string
                  - "null"
              name:
                type: string
              role:
                "$ref": "#/components/schemas/Role"
              scope:
                oneOf:
                  - "$ref": "#/components/schemas/Scope"
                  - type: "null"
              token:
                description: The secret, shown only when the token is made.
                type:
                  - string
                  - "null"
            required:
              - name
              - role
              - created_by
              - created_at
            type: object
          type: array
        next:
          description: The `cursor` of the next page, or null on the last.
          type:
            - string
            - "null"
      required:
        - items
        - next
      type: object
    Page_Environment:
      description: One page of a list.
      properties:
        items:
          items:
            description: A deployed environment, and the lists that have it.
            properties:
              name:
                "$ref": "#/components/schemas/EnvName"
              puppet:
                type: boolean
              salt:
                type: boolean
            required:
              - name
              - puppet
              - salt
            type: object
          type: array
        next:
          description: The `cursor` of the next page, or null on the last.
          type:
            - string
            - "null"
      required:
        - items
        - next
      type: object
    Page_Event:
      description: One page of a list.
      properties:
        items:
          items:
            allOf:
              - "$ref": "#/components/schemas/EventDetail"
              - properties:
                  actor:
                    description: For `node.moved` and `node.changed`, whoever caused the change.
                    type: string
                  at:
                    format: date-time
                    type: string
                  id:
                    description: No event ever appears with a lower id than one already listed.
                    format: int64
                    type: integer
                  kind:
                    description: Such as `pin.set` or `node.moved`.
                    type: string
                  node:
                    oneOf:
                      - "$ref": "#/components/schemas/NodeName"
                      - type: "null"
                  policy_version:
                    description: The policy in force.
                    format: int64
                    type: integer
                required:
                  - id
                  - at
                  - kind
                  - actor
                  - policy_version
                type: object
          type: array
        next:
          description: The `cursor` of the next page, or null on the last.
          type:
            - string
            - "null"
      required:
        - items
        - next
      type: object
    Page_HistoryEntry:
      description: One page of a list.
      properties:
        items:
          items:
            allOf:
              - "$ref": "#/components/schemas/Placement"
              - properties:
                  answer:
                    description: Only with `at`.
                    type:
                      - object
                      - "null"
                  id:
                    format: int64
                    type: integer
                  name:
                    "$ref": "#/components/schemas/NodeName"
                  policy_version:
                    format: int64
                    type: integer
                  since:
                    format: date-time
                    type: string
                  tool:
                    "$ref": "#/components/schemas/Tool"
                required:
                  - id
                  - name
                  - tool
                  - since
                  - policy_version
                type: object
            description: An answer that a node was served from `since` until the tool's next entry.
          type: array
        next:
          description: The `cursor` of the next page, or null on the last.
          type:
            - string
            - "null"
      required:
        - items
        - next
      type: object
    Page_NodeSummary:
      description: One page of a list.
      properties:
        items:
          items:
            allOf:
              - "$ref": "#/components/schemas/Overrides"
              - properties:
                  environment:
                    oneOf:
                      - "$ref": "#/components/schemas/EnvName"
                        description: What the node would get now. Null while it is provisional.
                      - type: "null"
                  group:
                    description: The group whose rule decides.
                    type:
                      - string
                      - "null"
                  last_seen:
                    format: date-time
                    type:
                      - string
                      - "null"
                  name:
                    "$ref": "#/components/schemas/NodeName"
                  pin:
                    oneOf:
                      - "$ref": "#/components/schemas/Pin"
                      - type: "null"
                  placed_by:
                    oneOf:
                      - "$ref": "#/components/schemas/Cause"
                        description: "With `at`: what had put the node in that environment."
                      - type: "null"
                  served:
                    oneOf:
                      - "$ref": "#/components/schemas/EnvName"
                        description: What the node was last served.
                      - type: "null"
                  source:
                    "$ref": "#/components/schemas/Source"
                  status:
                    "$ref": "#/components/schemas/Status"
                  values:
                    description: The value of each path in `columns`.
                    type: object
                  warnings:
                    items:
                      "$ref": "#/components/schemas/Warning"
                    type: array
                required:
                  - name
                  - source
                  - status
                  - warnings
                type: object
          type: array
        next:
          description: The `cursor` of the next page, or null on the last.
          type:
            - string
            - "null"
      required:
        - items
        - next
      type: object
    Page_Part:
      description: One page of a list.
      properties:
        items:
          items:
            allOf:
              - "$ref": "#/components/schemas/Delegation"
              - properties:
                  group:
                    description: The group whose children it holds.
                    type: string
                  version:
                    description: The last version that changed it, if any has.
                    format: int64
                    type:
                      - integer
                      - "null"
                required:
                  - group
                type: object
            description: A part that the policy in force delegates to.
          type: array
        next:
          description: The `cursor` of the next page, or null on the last.
          type:
            - string
            - "null"
      required:
        - items
        - next
      type: object
    Page_PolicyVersion:
      description: One page of a list.
      properties:
        items:
          items:
            properties:
              applied_at:
                format: date-time
                type: string
              author:
                type: string
              diff:
                description: A unified diff from the version before.
                type: string
              part:
                oneOf:
                  - "$ref": "#/components/schemas/PartName"
                    description: Set if the version changed only this part.
                  - type: "null"
              reason:
                type:
                  - string
                  - "null"
              version:
                description: Version 0 is the empty policy. In quotes, the version is the policy's `ETag`.
                format: int64
                type: integer
            required:
              - version
              - author
              - applied_at
              - diff
            type: object
          type: array
        next:
          description: The `cursor` of the next page, or null on the last.
          type:
            - string
            - "null"
      required:
        - items
        - next
      type: object
    Page_RolloutSummary:
      description: One page of a list.
      properties:
        items:
          items:
            properties:
              changed_by:
                "$ref": "#/components/schemas/Signature"
                description: Who last changed it.
              evidence:
                oneOf:
                  - "$ref": "#/components/schemas/Evidence"
                    description: What the present step has shown. Not in a list.
                  - type: "null"
              failed:
                "$ref": "#/components/schemas/Tally"
                description: The nodes that have failed since their move, and were not failing before.
              group:
                type: string
              next:
                description: The next step, if there is one.
                format: double
                type:
                  - number
                  - "null"
              percent:
                description: The share of the matching nodes that it takes in now.
                format: double
                type: number
              soaks_from:
                description: The present step began, or began again, at this time.
                format: date-time
                type: string
              state:
                "$ref": "#/components/schemas/RolloutState"
              terms:
                "$ref": "#/components/schemas/Rollout"
              waiting_for:
                description: What it needs to go on, in words. Not in a list, nor once it is complete.
                items:
                  type: string
                type: array
            required:
              - group
              - state
              - percent
              - terms
              - soaks_from
              - changed_by
              - failed
            type: object
          type: array
        next:
          description: The `cursor` of the next page, or null on the last.
          type:
            - string
            - "null"
      required:
        - items
        - next
      type: object
    Page_Run:
      description: One page of a list.
      properties:
        items:
          items:
            description: What an agent did in one run, beside what holdfast had told it.
            properties:
              at:
                description: When it ended, by the database's clock.
                format: date-time
                type: string
              changes:
                format: int64
                minimum: 0
                type:
                  - integer
                  - "null"
              environment:
                oneOf:
                  - "$ref": "#/components/schemas/EnvName"
                    description: Where the agent says that it ran.
                  - type: "null"
              error:
                description: Only admins get it, since it can hold a secret.
                type:
                  - string
                  - "null"
              failures:
                format: int64
                minimum: 0
                type:
                  - integer
                  - "null"
              needless:
                description: Whether it restarted with no change behind that.
                type: boolean
              outcome:
                "$ref": "#/components/schemas/RunOutcome"
              path:
                description: The environments that the agent went through, in order.
                items:
                  "$ref": "#/components/schemas/EnvName"
                type: array
              restarts:
                format: int32
                minimum: 0
                type: integer
              run:
                description: Its id.
                type:
                  - string
                  - "null"
              seconds:
                format: double
                type:
                  - number
                  - "null"
              served:
                oneOf:
                  - "$ref": "#/components/schemas/EnvName"
                    description: What holdfast served for this run. Null if it had served the node no environment.
                  - type: "null"
              tool:
                "$ref": "#/components/schemas/Tool"
            required:
              - tool
              - at
              - outcome
              - path
              - restarts
              - needless
            type: object
          type: array
        next:
          description: The `cursor` of the next page, or null on the last.
          type:
            - string
            - "null"
      required:
        - items
        - next
      type: object
    Page_SsoGrant:
      description: One page of a list.
      properties:
        items:
          items:
            description: A role of one of the provider's groups or people.
            properties:
              created_at:
                format: date-time
                type: string
              created_by:
                type: string
              expires_at:
                format: date-time
                type:
                  - string
                  - "null"
              kind:
                "$ref": "#/components/schemas/Grantee"
              name:
                type: string
              role:
                "$ref": "#/components/schemas/Role"
              scope:
                oneOf:
                  - "$ref": "#/components/schemas/Scope"
                  - type: "null"
            required:
              - kind
              - name
              - role
              - created_by
              - created_at
            type: object
          type: array
        next:
          description: The `cursor` of the next page, or null on the last.
          type:
            - string
            - "null"
      required:
        - items
        - next
      type: object
    Page_Webhook:
      description: One page of a list.
      properties:
        items:
          items:
            allOf:
              - "$ref": "#/components/schemas/Subscription"
              - properties:
                  created_at:
                    format: date-time
                    type: string
                  created_by:
                    type: string
                  delivered_at:
                    format: date-time
                    type:
                      - string
                      - "null"
                  failing_since:
                    format: date-time
                    type:
                      - string
                      - "null"
                  failures:
                    description: The failed attempts since the last delivery.
                    format: int32
                    type: integer
                  last_error:
                    type:
                      - string
                      - "null"
                  next_attempt_at:
                    description: Null if the receiver answered 410. A successful test resumes delivery.
                    format: date-time
                    type:
                      - string
                      - "null"
                  secret:
                    description: For the format `standard`, shown only when the webhook is added.
                    type:
                      - string
                      - "null"
                  waiting:
                    description: The events that are not delivered yet, counted up to 10,000.
                    format: int64
                    type: integer
                required:
                  - created_by
                  - created_at
                  - waiting
                  - failures
                type: object
          type: array
        next:
          description: The `cursor` of the next page, or null on the last.
          type:
            - string
            - "null"
      required:
        - items
        - next
      type: object
    ParameterName:
      description: A top-scope variable or pillar key.
      type: string
    Part:
      allOf:
        - "$ref": "#/components/schemas/Delegation"
        - properties:
            group:
              description: The group whose children it holds.
              type: string
            version:
              description: The last version that changed it, if any has.
              format: int64
              type:
                - integer
                - "null"
          required:
            - group
          type: object
      description: A part that the policy in force delegates to.
    PartName:
      description: The name of a delegated part of the policy.
      example: web
      pattern: "^[a-z0-9][a-z0-9_-]{0,62}$"
      type: string
    Pin:
      additionalProperties: false
      description: An override of the environment, with an owner.
      properties:
        created_at:
          format: date-time
          type: string
        environment:
          "$ref": "#/components/schemas/EnvName"
        expires_at:
          format: date-time
          type:
            - string
            - "null"
        owner:
          type: string
        reason:
          type:
            - string
            - "null"
      required:
        - environment
        - owner
        - created_at
      type: object
    Pins:
      description: A node's pins.
      properties:
        pin:
          oneOf:
            - "$ref": "#/components/schemas/Pin"
            - type: "null"
        scheduled_pin:
          oneOf:
            - "$ref": "#/components/schemas/ScheduledPin"
            - type: "null"
        until_deleted:
          type: boolean
      required:
        - until_deleted
      type: object
    Placement:
      properties:
        cause:
          "$ref": "#/components/schemas/Cause"
          description: What began this entry.
        environment:
          oneOf:
            - "$ref": "#/components/schemas/EnvName"
            - type: "null"
        group:
          type:
            - string
            - "null"
        groups:
          items:
            type: string
          type: array
        placed_by:
          "$ref": "#/components/schemas/Cause"
          description: What put the node in this environment, which may be earlier.
        source:
          oneOf:
            - "$ref": "#/components/schemas/Source"
              description: Null where the node was forgotten.
            - type: "null"
      required:
        - groups
        - cause
        - placed_by
      type: object
    Plan:
      description: What a policy would do to the known nodes.
      properties:
        base_version:
          description: The version that the plan compares with; send it as `If-Match` to apply exactly this.
          format: int64
          type: integer
        changed:
          description: Nodes that stay, but whose classes, parameters or states change.
          format: int64
          minimum: 0
          type: integer
        changes:
          items:
            "$ref": "#/components/schemas/PlannedChange"
          type: array
        diff:
          description: A unified diff of the document; empty if it is the one in force.
          type: string
        exposure:
          description: Says which sensitive values the policy would uncover. It is also the first of the `warnings`.
          type:
            - string
            - "null"
        groups:
          description: Every group of the new policy, in order.
          items:
            "$ref": "#/components/schemas/GroupCount"
          type: array
        items:
          description: The affected nodes, as many as `list` asks for.
          items:
            "$ref": "#/components/schemas/PlannedNode"
          type: array
        masked:
          description: Nodes that would move but for a pin, an assignment or a hold, and frozen ones that would move or change.
          format: int64
          minimum: 0
          type: integer
        masked_changes:
          description: The changes that freezes keep from nodes.
          items:
            "$ref": "#/components/schemas/PlannedChange"
          type: array
        masks:
          items:
            "$ref": "#/components/schemas/PlannedMove"
          type: array
        moved:
          description: Nodes whose environment changes.
          format: int64
          minimum: 0
          type: integer
        moves:
          items:
            "$ref": "#/components/schemas/PlannedMove"
          type: array
        nodes:
          description: All known nodes.
          format: int64
          minimum: 0
          type: integer
        rollouts:
          description: The roll-outs that the policy begins or edits.
          items:
            "$ref": "#/components/schemas/PlannedRollout"
          type: array
        unchanged_since:
          description: Set if later versions than this have changed only other parts. `If-Match` may then name any of them.
          format: int64
          type:
            - integer
            - "null"
        unknown:
          description: What the policy gives nodes, and their environment lacks. A `complete` one keeps it from being applied.
          items:
            "$ref": "#/components/schemas/Unknown"
          type: array
        unmatched_groups:
          description: The groups that match no node.
          items:
            type: string
          type: array
        warnings:
          items:
            type: string
          type: array
      required:
        - base_version
        - diff
        - nodes
        - moved
        - changed
        - masked
        - moves
        - masks
        - changes
        - groups
        - unmatched_groups
        - warnings
        - items
      type: object
    PlannedChange:
      allOf:
        - "$ref": "#/components/schemas/Item"
        - "$ref": "#/components/schemas/Tally"
        - properties:
            effect:
              "$ref": "#/components/schemas/Effect"
            new:
              description: Its value after.
            old:
              description: A parameter's value before, on the first of the nodes.
            varies:
              description: Whether other nodes have other values.
              type: boolean
          required:
            - effect
          type: object
      description: Nodes on which the same class, parameter or state is added, removed or changed.
    PlannedMove:
      allOf:
        - "$ref": "#/components/schemas/Tally"
        - properties:
            from:
              oneOf:
                - "$ref": "#/components/schemas/EnvName"
                - type: "null"
            group:
              description: The group that sends nodes to `to`.
              type:
                - string
                - "null"
            source:
              "$ref": "#/components/schemas/Source"
              description: For a move, the new source. For a mask, the source that keeps the node in `from`.
            to:
              oneOf:
                - "$ref": "#/components/schemas/EnvName"
                - type: "null"
          required:
            - source
          type: object
      description: Nodes that go the same way for the same reason.
    PlannedNode:
      properties:
        after:
          "$ref": "#/components/schemas/Candidate"
        before:
          "$ref": "#/components/schemas/Candidate"
        changes:
          items:
            "$ref": "#/components/schemas/Difference"
          type: array
        facts:
          description: The node's values behind the deciding group.
          items:
            "$ref": "#/components/schemas/FactChange"
          type: array
        masked:
          oneOf:
            - "$ref": "#/components/schemas/Candidate"
              description: Where the new policy would send the node, but for `after.source`.
            - type: "null"
        name:
          "$ref": "#/components/schemas/NodeName"
        tool:
          "$ref": "#/components/schemas/Tool"
      required:
        - name
        - tool
        - before
        - after
        - facts
        - changes
      type: object
    PlannedRollout:
      properties:
        at_once:
          description: The nodes in its share that move or change at once.
          format: int64
          minimum: 0
          type: integer
        group:
          type: string
        later:
          description: The nodes that are left to its later steps.
          format: int64
          minimum: 0
          type: integer
        percent:
          format: double
          type: number
        state:
          "$ref": "#/components/schemas/RolloutState"
          description: Once the policy is applied.
      required:
        - group
        - state
        - percent
        - at_once
        - later
      type: object
    PolicyDocument:
      additionalProperties: false
      description: The groups and defaults that classify every node.
      properties:
        default_environment:
          oneOf:
            - "$ref": "#/components/schemas/EnvName"
              description: "The environment of a Puppet node that nothing else places. Default: `production`."
            - type: "null"
        default_saltenv:
          oneOf:
            - "$ref": "#/components/schemas/EnvName"
              description: "The same for a Salt minion. Default: `base`."
            - type: "null"
        groups:
          description: "In order: a later group wins."
          items:
            "$ref": "#/components/schemas/GroupDocument"
          type:
            - array
            - "null"
        order:
          oneOf:
            - "$ref": "#/components/schemas/Order"
            - type: "null"
        protected_labels:
          description: Patterns for the labels that only admins set.
          items:
            "$ref": "#/components/schemas/Title"
          type:
            - array
            - "null"
        saltenvs:
          additionalProperties:
            "$ref": "#/components/schemas/EnvName"
          description: Salt's name for each environment; `*` stands for all others.
          propertyNames:
            type: string
          type:
            - object
            - "null"
        sensitive:
          description: Patterns for the parameters and facts that only classification answers and admins see.
          items:
            type: string
          type:
            - array
            - "null"
        without_facts:
          oneOf:
            - "$ref": "#/components/schemas/WithoutFacts"
            - type: "null"
      type: object
    PolicyImport:
      additionalProperties: false
      description: A policy together with a label that its rules read.
      properties:
        dry_run:
          type: boolean
        label:
          "$ref": "#/components/schemas/Title"
        policy:
          type: string
        reason:
          type:
            - string
            - "null"
        replace:
          description: Needed if another policy is in force.
          type: boolean
        values:
          description: The label's value on each node. Other nodes lose the label.
          type:
            - object
            - "null"
      required:
        - policy
        - label
        - values
      type: object
    PolicyVersion:
      properties:
        applied_at:
          format: date-time
          type: string
        author:
          type: string
        diff:
          description: A unified diff from the version before.
          type: string
        part:
          oneOf:
            - "$ref": "#/components/schemas/PartName"
              description: Set if the version changed only this part.
            - type: "null"
        reason:
          type:
            - string
            - "null"
        version:
          description: Version 0 is the empty policy. In quotes, the version is the policy's `ETag`.
          format: int64
          type: integer
      required:
        - version
        - author
        - applied_at
        - diff
      type: object
    PolicyYaml:
      description: A `PolicyDocument` in YAML, where a name such as `2026_01` or `12` needs no quotes to be text.
      type: object
    Problem:
      description: An error, after RFC 9457.
      properties:
        detail:
          default: ""
          description: The cause. A refusal of several nodes has a line for each.
          type: string
        pointer:
          default: null
          description: "For a broken rule: its text, and a second line with a caret under the spot."
          type:
            - string
            - "null"
        remedy:
          default: null
          type:
            - string
            - "null"
        status:
          default: 0
          format: int32
          minimum: 0
          type: integer
        title:
          default: ""
          type: string
        type:
          default: ""
          type: string
      type: object
    Pruned:
      properties:
        before:
          format: date-time
          type: string
        events:
          format: int64
          type: integer
      required:
        - before
        - events
      type: object
    Receipt:
      description: "What became of one report: an `outcome`, or else an `error`."
      properties:
        error:
          type:
            - string
            - "null"
        moves:
          description: The node has been served an environment, and this report gives it another.
          type: boolean
        outcome:
          oneOf:
            - "$ref": "#/components/schemas/ReportOutcome"
            - type: "null"
      required:
        - moves
      type: object
    Removal:
      additionalProperties: false
      description: What to take away from that which earlier groups gave.
      properties:
        classes:
          default: []
          description: Each goes with its parameters.
          items:
            "$ref": "#/components/schemas/ClassName"
          type:
            - array
            - "null"
        data:
          default: []
          description: Keys of Hiera data.
          items:
            "$ref": "#/components/schemas/Title"
          type:
            - array
            - "null"
        parameters:
          default: []
          items:
            "$ref": "#/components/schemas/ParameterName"
          type:
            - array
            - "null"
        states:
          default: []
          description: A bare name goes from every environment.
          items:
            "$ref": "#/components/schemas/State"
          type:
            - array
            - "null"
      type: object
    Rename:
      additionalProperties: false
      properties:
        allow_new:
          description: Accepts a new name that looks like the short form of a known node.
          type: boolean
        dry_run:
          type: boolean
        keep:
          description: Leaves the old name as it is, for a host that will still check in under it.
          type: boolean
        reason:
          type:
            - string
            - "null"
        to:
          "$ref": "#/components/schemas/NodeName"
      required:
        - to
      type: object
    Renamed:
      properties:
        after:
          "$ref": "#/components/schemas/Candidate"
          description: Where the new name is, by the facts that it has reported itself.
        before:
          "$ref": "#/components/schemas/Candidate"
          description: Where the old name was.
        carried:
          description: "What was carried over: `assignment`, `pin` or `scheduled pin`."
          items:
            type: string
          type: array
        dry_run:
          type: boolean
        from:
          "$ref": "#/components/schemas/NodeName"
        known:
          description: Whether holdfast had a record of the new name before.
          type: boolean
        to:
          "$ref": "#/components/schemas/NodeName"
      required:
        - dry_run
        - from
        - to
        - known
        - carried
        - before
        - after
      type: object
    ReportOutcome:
      description: What became of a report.
      enum:
        - stored
        - older
        - duplicate
        - empty
        - forgotten
      type: string
    ReportUpload:
      description: What Foreman's report processor posts. Other fields are dropped unread.
      properties:
        config_report:
          properties:
            host:
              "$ref": "#/components/schemas/NodeName"
            logs:
              items:
                type: object
              type:
                - array
                - "null"
            metrics:
              type:
                - object
                - "null"
            reported_at:
              description: Such as `2026-01-05 08:00:00 UTC`. It identifies the run.
              type:
                - string
                - "null"
            status:
              description: Without it, the report says nothing.
              oneOf:
                - properties:
                    applied:
                      default: 0
                      format: int64
                      minimum: 0
                      type: integer
                    failed:
                      default: 0
                      format: int64
                      minimum: 0
                      type: integer
                    failed_restarts:
                      default: 0
                      format: int64
                      minimum: 0
                      type: integer
                    pending:
                      default: 0
                      format: int64
                      minimum: 0
                      type: integer
                  type: object
                - type: "null"
          required:
            - host
          type: object
      required:
        - config_report
      type: object
    Restored:
      description: The effect of an import that covers both the policy and nodes.
      properties:
        changed:
          description: The nodes whose pin or assignment changes.
          items:
            "$ref": "#/components/schemas/NodeName"
          type: array
        dry_run:
          type: boolean
        expired:
          description: The nodes whose exported pin has run out since, and is left out.
          items:
            "$ref": "#/components/schemas/NodeName"
          type: array
        lists_changed:
          items:
            "$ref": "#/components/schemas/Tool"
          type: array
        policy_changed:
          type: boolean
        policy_version:
          format: int64
          type: integer
        removed:
          description: Those of them that lose a pin or an assignment.
          items:
            "$ref": "#/components/schemas/NodeName"
          type: array
      required:
        - dry_run
        - policy_version
        - policy_changed
        - lists_changed
        - changed
        - removed
        - expired
      type: object
    Retention:
      additionalProperties: false
      description: How long events and history are kept.
      properties:
        seconds:
          description: Null keeps them for ever.
          format: int64
          minimum: 3600
          type:
            - integer
            - "null"
      required:
        - seconds
      type: object
    Right:
      description: A role, and what narrows it.
      properties:
        role:
          "$ref": "#/components/schemas/Role"
        scope:
          oneOf:
            - "$ref": "#/components/schemas/Scope"
            - type: "null"
      required:
        - role
      type: object
    Role:
      enum:
        - classifier
        - viewer
        - operator
        - deployer
        - admin
      type: string
    Rollback:
      additionalProperties: false
      properties:
        reason:
          type:
            - string
            - "null"
        version:
          description: The version whose document becomes the next version.
          format: int64
          type: integer
      required:
        - version
      type: object
    Rollout:
      additionalProperties: false
      description: Widens a group step by step, for as long as its nodes run well.
      properties:
        max_failures:
          description: How many nodes may fail before it stops.
          format: int32
          minimum: 0
          type: integer
        on_failure:
          "$ref": "#/components/schemas/OnFailure"
        quorum:
          default: 80.0
          description: The share of a step's live nodes that must have run well.
          format: double
          maximum: 100
          minimum: 0
          type: number
        soak:
          default: "1h"
          description: The least time at each step, such as `30m`.
          type: string
        steps:
          description: Rising shares of the matching nodes, each above 0 and up to 100.
          items:
            format: double
            type: number
          maxItems: 100
          minItems: 1
          type: array
      required:
        - steps
      type: object
    RolloutCommand:
      description: What a person can do to a roll-out.
      enum:
        - pause
        - resume
        - advance
        - abort
        - restart
      type: string
    RolloutShare:
      description: Where a roll-out stands.
      properties:
        percent:
          format: double
          maximum: 100
          minimum: 0
          type: number
        state:
          "$ref": "#/components/schemas/RolloutState"
      required:
        - state
        - percent
      type: object
    RolloutState:
      enum:
        - running
        - paused
        - halted
        - rolled_back
        - complete
      type: string
    RolloutSummary:
      properties:
        changed_by:
          "$ref": "#/components/schemas/Signature"
          description: Who last changed it.
        evidence:
          oneOf:
            - "$ref": "#/components/schemas/Evidence"
              description: What the present step has shown. Not in a list.
            - type: "null"
        failed:
          "$ref": "#/components/schemas/Tally"
          description: The nodes that have failed since their move, and were not failing before.
        group:
          type: string
        next:
          description: The next step, if there is one.
          format: double
          type:
            - number
            - "null"
        percent:
          description: The share of the matching nodes that it takes in now.
          format: double
          type: number
        soaks_from:
          description: The present step began, or began again, at this time.
          format: date-time
          type: string
        state:
          "$ref": "#/components/schemas/RolloutState"
        terms:
          "$ref": "#/components/schemas/Rollout"
        waiting_for:
          description: What it needs to go on, in words. Not in a list, nor once it is complete.
          items:
            type: string
          type: array
      required:
        - group
        - state
        - percent
        - terms
        - soaks_from
        - changed_by
        - failed
      type: object
    RolloutTrace:
      description: A node's place in a roll-out.
      properties:
        joined_at:
          description: When it was first served the change.
          format: date-time
          type:
            - string
            - "null"
        state:
          "$ref": "#/components/schemas/RolloutState"
        step:
          description: The first step that takes the node in, if any does.
          format: double
          type:
            - number
            - "null"
      required:
        - state
      type: object
    Rotated:
      allOf:
        - "$ref": "#/components/schemas/Credential"
        - properties:
            old_secret_ends_at:
              format: date-time
              type: string
          required:
            - old_secret_ends_at
          type: object
    Rotation:
      additionalProperties: false
      description: Replaces a token's secret.
      properties:
        expires_at:
          description: Left out with `expires_in`, the token lasts as long as it did before.
          format: date-time
          type:
            - string
            - "null"
        expires_in:
          description: Seconds from now, instead of `expires_at`.
          format: int64
          minimum: 0
          type:
            - integer
            - "null"
        overlap:
          description: For how many more seconds the old secret works.
          format: int64
          maximum: 2592000
          minimum: 0
          type: integer
        reason:
          type:
            - string
            - "null"
      required:
        - overlap
      type: object
    Run:
      description: What an agent did in one run, beside what holdfast had told it.
      properties:
        at:
          description: When it ended, by the database's clock.
          format: date-time
          type: string
        changes:
          format: int64
          minimum: 0
          type:
            - integer
            - "null"
        environment:
          oneOf:
            - "$ref": "#/components/schemas/EnvName"
              description: Where the agent says that it ran.
            - type: "null"
        error:
          description: Only admins get it, since it can hold a secret.
          type:
            - string
            - "null"
        failures:
          format: int64
          minimum: 0
          type:
            - integer
            - "null"
        needless:
          description: Whether it restarted with no change behind that.
          type: boolean
        outcome:
          "$ref": "#/components/schemas/RunOutcome"
        path:
          description: The environments that the agent went through, in order.
          items:
            "$ref": "#/components/schemas/EnvName"
          type: array
        restarts:
          format: int32
          minimum: 0
          type: integer
        run:
          description: Its id.
          type:
            - string
            - "null"
        seconds:
          format: double
          type:
            - number
            - "null"
        served:
          oneOf:
            - "$ref": "#/components/schemas/EnvName"
              description: What holdfast served for this run. Null if it had served the node no environment.
            - type: "null"
        tool:
          "$ref": "#/components/schemas/Tool"
      required:
        - tool
        - at
        - outcome
        - path
        - restarts
        - needless
      type: object
    RunOutcome:
      description: How a run ended. `noop` and `cached` prove nothing about the code that the node was served.
      enum:
        - ok
        - failed
        - compile_failed
        - noop
        - cached
      type: string
    RunReceipt:
      properties:
        recorded:
          description: False for a duplicate, and for a run from before all that are kept or before the node was forgotten.
          type: boolean
      required:
        - recorded
      type: object
    RunResult:
      additionalProperties: false
      description: What an agent did in one run.
      properties:
        age:
          description: Seconds since the run ended, by the sender's clock.
          format: double
          minimum: 0
          type:
            - number
            - "null"
        changes:
          description: How many resources or states changed.
          format: int64
          minimum: 0
          type:
            - integer
            - "null"
        environment:
          oneOf:
            - "$ref": "#/components/schemas/EnvName"
              description: Where the agent ended up.
            - type: "null"
        error:
          description: Why it failed. Only the first line is kept, up to 300 characters.
          type:
            - string
            - "null"
        failures:
          description: How many failed.
          format: int64
          minimum: 0
          type:
            - integer
            - "null"
        outcome:
          "$ref": "#/components/schemas/RunOutcome"
        path:
          description: The environments that the agent went through, in order.
          items:
            "$ref": "#/components/schemas/EnvName"
          maxItems: 20
          type:
            - array
            - "null"
        restarts:
          description: "Default: one for each turn of `path`."
          format: int32
          maximum: 100
          minimum: 0
          type:
            - integer
            - "null"
        run:
          description: Identifies the run, so that sending it twice counts once. For Puppet it is the `run` of its fact reports.
          maxLength: 256
          type:
            - string
            - "null"
        seconds:
          description: How long the run took.
          format: double
          minimum: 0
          type:
            - number
            - "null"
      required:
        - outcome
      type: object
    SaltEvent:
      description: An event from Salt's bus. Other fields are dropped unread, since some events hold secrets.
      properties:
        act:
          type:
            - string
            - "null"
        driver:
          type:
            - string
            - "null"
        name:
          description: The minion id or machine name.
          type: string
        profile:
          type:
            - string
            - "null"
        provider:
          type:
            - string
            - "null"
        tag:
          type: string
      required:
        - tag
        - name
      type: object
    SaltEventReceipt:
      properties:
        recorded:
          description: False for an event that holdfast has no use for.
          type: boolean
      required:
        - recorded
      type: object
    ScheduledPin:
      description: A pin that has not begun.
      properties:
        environment:
          "$ref": "#/components/schemas/EnvName"
        expires_at:
          format: date-time
          type:
            - string
            - "null"
        owner:
          type: string
        reason:
          type:
            - string
            - "null"
        starts_at:
          format: date-time
          type: string
        until_deleted:
          type: boolean
      required:
        - environment
        - owner
        - starts_at
        - until_deleted
      type: object
    Scope:
      additionalProperties: false
      description: Narrows an operator, or with `parts` a deployer. Patterns use `*` and `?`; a list left out allows everything.
      properties:
        environments:
          default: null
          items:
            "$ref": "#/components/schemas/Title"
          type:
            - array
            - "null"
        names:
          default: null
          items:
            "$ref": "#/components/schemas/Title"
          type:
            - array
            - "null"
        parts:
          default: null
          description: The delegated parts of the policy, by name.
          items:
            "$ref": "#/components/schemas/PartName"
          type:
            - array
            - "null"
      type: object
    Signature:
      description: Who changed something, when and why.
      properties:
        actor:
          type: string
        at:
          format: date-time
          type: string
        reason:
          type:
            - string
            - "null"
      required:
        - actor
        - at
      type: object
    Source:
      description: What named the environment.
      enum:
        - pin
        - assignment
        - hold
        - rule
        - default
        - provisional
        - freeze
      type: string
    SsoGrant:
      description: A role of one of the provider's groups or people.
      properties:
        created_at:
          format: date-time
          type: string
        created_by:
          type: string
        expires_at:
          format: date-time
          type:
            - string
            - "null"
        kind:
          "$ref": "#/components/schemas/Grantee"
        name:
          type: string
        role:
          "$ref": "#/components/schemas/Role"
        scope:
          oneOf:
            - "$ref": "#/components/schemas/Scope"
            - type: "null"
      required:
        - kind
        - name
        - role
        - created_by
        - created_at
      type: object
    State:
      description: A Salt state from the node's own environment, or states from named ones.
      oneOf:
        - "$ref": "#/components/schemas/StateName"
        - additionalProperties:
            "$ref": "#/components/schemas/StateNames"
          propertyNames:
            description: The name of an environment. Only Salt's may have `-` and `.`.
            example: production
            pattern: "^[A-Za-z0-9_][A-Za-z0-9_.-]{0,252}$"
            type: string
          type: object
    StateList:
      additionalProperties: false
      description: A Salt environment's states.
      properties:
        complete:
          description: False if some may be missing. An unknown name is then only a warning.
          type: boolean
        states:
          items:
            "$ref": "#/components/schemas/StateName"
          type:
            - array
            - "null"
      required:
        - states
        - complete
      type: object
    StateName:
      description: A Salt state, such as `role.web`.
      pattern: "^[A-Za-z0-9_./*+@-]{1,253}$"
      type: string
    StateNames:
      description: One state, or several.
      oneOf:
        - "$ref": "#/components/schemas/StateName"
        - items:
            "$ref": "#/components/schemas/StateName"
          type: array
    Status:
      enum:
        - expected
        - active
        - silent
        - destroyed
      type: string
    Stranded:
      properties:
        environment:
          "$ref": "#/components/schemas/EnvName"
        name:
          "$ref": "#/components/schemas/NodeName"
        owner:
          description: Whoever pinned, assigned or froze it.
          type:
            - string
            - "null"
        source:
          "$ref": "#/components/schemas/Source"
      required:
        - name
        - environment
        - source
      type: object
    Subscription:
      description: What a webhook sends, and where to.
      properties:
        format:
          "$ref": "#/components/schemas/WebhookFormat"
        kinds:
          items:
            type: string
          type: array
        name:
          "$ref": "#/components/schemas/WebhookName"
        origin:
          description: The URL's scheme, host and port. The rest can be a secret, and is never shown.
          type: string
      required:
        - name
        - origin
        - kinds
        - format
      type: object
    Tally:
      description: A number of nodes, with the first few by name.
      properties:
        count:
          format: int64
          minimum: 0
          type: integer
        examples:
          items:
            "$ref": "#/components/schemas/NodeName"
          type: array
      required:
        - count
        - examples
      type: object
    TargetGroup:
      properties:
        labels:
          additionalProperties:
            type: string
          description: Each name starts with `__meta_holdfast_`.
          propertyNames:
            type: string
          type: object
        targets:
          description: One `name:port`.
          items:
            type: string
          type: array
      required:
        - targets
        - labels
      type: object
    Title:
      description: "The name of a label or a group: any short line of text."
      minLength: 1
      type: string
    Tool:
      description: Who asks about a node.
      enum:
        - puppet
        - salt
      type: string
    Unknown:
      allOf:
        - "$ref": "#/components/schemas/Item"
        - properties:
            complete:
              description: Whether the environment's list is complete, so that the item is surely missing.
              type: boolean
            count:
              format: int64
              minimum: 0
              type: integer
            environment:
              "$ref": "#/components/schemas/EnvName"
              description: By the tool's name for it.
            examples:
              description: The first few nodes.
              items:
                "$ref": "#/components/schemas/NodeName"
              type: array
            suggestion:
              description: The name that was probably meant.
              type:
                - string
                - "null"
            tool:
              "$ref": "#/components/schemas/Tool"
          required:
            - tool
            - environment
            - complete
            - count
            - examples
          type: object
      description: Nodes that get a class, a class parameter or a state which their environment lacks.
    Warning:
      description: Something about a node that needs attention.
      properties:
        kind:
          description: "`failing`, `flipping`, `strayed`, `held`, `undeployed`, `unknown_class`, `no_facts`, `no_trusted`, `oversized`, `returned` or `unreadable`."
          type: string
        message:
          type: string
      required:
        - kind
        - message
      type: object
    Webhook:
      allOf:
        - "$ref": "#/components/schemas/Subscription"
        - properties:
            created_at:
              format: date-time
              type: string
            created_by:
              type: string
            delivered_at:
              format: date-time
              type:
                - string
                - "null"
            failing_since:
              format: date-time
              type:
                - string
                - "null"
            failures:
              description: The failed attempts since the last delivery.
              format: int32
              type: integer
            last_error:
              type:
                - string
                - "null"
            next_attempt_at:
              description: Null if the receiver answered 410. A successful test resumes delivery.
              format: date-time
              type:
                - string
                - "null"
            secret:
              description: For the format `standard`, shown only when the webhook is added.
              type:
                - string
                - "null"
            waiting:
              description: The events that are not delivered yet, counted up to 10,000.
              format: int64
              type: integer
          required:
            - created_by
            - created_at
            - waiting
            - failures
          type: object
    WebhookFormat:
      enum:
        - standard
        - slack
      type: string
    WebhookName:
      description: The name of a webhook.
      example: on-call
      pattern: "^[a-z0-9][a-z0-9_-]{0,62}$"
      type: string
    WebhookTest:
      properties:
        error:
          description: Null if the receiver took the message.
          type:
            - string
            - "null"
      type: object
    Whoami:
      allOf:
        - "$ref": "#/components/schemas/Identity"
        - properties:
            also:
              description: What further grants give a person.
              items:
                "$ref": "#/components/schemas/Right"
              type: array
          type: object
    WithoutFacts:
      description: What a node gets while its facts are unknown and could change its environment.
      enum:
        - provisional
        - default
        - refuse
      type: string
    WouldGet:
      description: What a node would be told now.
      properties:
        agent_environment:
          description: The fact `agent_specified_environment`.
          type:
            - string
            - "null"
        answer:
          type: object
        name:
          "$ref": "#/components/schemas/NodeName"
        runs_puppet:
          description: False for a node that only Salt knows, and for a destroyed one.
          type: boolean
        runs_salt:
          type: boolean
        source:
          "$ref": "#/components/schemas/Source"
      required:
        - name
        - source
        - answer
        - runs_puppet
      type: object
  securitySchemes:
    token:
      scheme: bearer
      type: http
info:
  description: An external node classifier for Puppet and Salt. Callers send a bearer token, or a client certificate whose name has a role.
  license:
    identifier: Apache-2.0
    name: Apache-2.0
  title: holdfast
  version: "0.2.0"
openapi: "3.1.0"
paths:
  /api/config_reports:
    post:
      operationId: foreman_report
      requestBody:
        content:
          application/json:
            schema:
              "$ref": "#/components/schemas/ReportUpload"
        required: true
      responses:
        "204":
          description: The report was taken
        "4XX":
          "$ref": "#/components/responses/Refused"
        "503":
          "$ref": "#/components/responses/Unavailable"
      summary: Take a run's result from Foreman's report processor
      tags:
        - classifier
  /api/hosts/facts:
    post:
      operationId: foreman_facts
      requestBody:
        content:
          application/json:
            schema:
              "$ref": "#/components/schemas/ForemanUpload"
        required: true
      responses:
        "200":
          content:
            application/json:
              schema:
                "$ref": "#/components/schemas/Receipt"
          description: What became of the report
        "4XX":
          "$ref": "#/components/responses/Refused"
        "503":
          "$ref": "#/components/responses/Unavailable"
      summary: Store the facts that Foreman's `node.rb` uploads
      tags:
        - classifier
  /api/v1/answers:
    post:
      description: As in an export, a key that is not text is marked.
      operationId: answers
      parameters:
        - description: "Default: `puppet`."
          in: query
          name: tool
          required: false
          schema:
            description: Who asks about a node.
            enum:
              - puppet
              - salt
            type: string
      requestBody:
        content:
          application/json:
            schema:
              "$ref": "#/components/schemas/AnswerRequest"
        required: true
      responses:
        "200":
          content:
            application/json:
              schema:
                "$ref": "#/components/schemas/Answers"
          description: The answers
        "4XX":
          "$ref": "#/components/responses/Refused"
        "503":
          "$ref": "#/components/responses/Unavailable"
      summary: What these nodes would be told now, secrets included; this is no check-in
      tags:
        - migration
  /api/v1/certificates:
    get:
      operationId: list_certificates
      parameters:
        - description: "Items a page. Default: 100."
          in: query
          name: limit
          required: false
          schema:
            maximum: 10000
            minimum: 1
            type: integer
        - description: The `next` of the previous page.
          in: query
          name: cursor
          required: false
          schema:
            type: string
      responses:
        "200":
          content:
            application/json:
              schema:
                "$ref": "#/components/schemas/Page_Credential"
          description: The grants
        "4XX":
          "$ref": "#/components/responses/Refused"
        "503":
          "$ref": "#/components/responses/Unavailable"
      summary: List the certificate names that have a role
      tags:
        - access
    post:
      operationId: grant_certificate
      parameters:
        - description: Why, for the audit trail.
          in: query
          name: reason
          required: false
          schema:
            type: string
      requestBody:
        content:
          application/json:
            schema:
              "$ref": "#/components/schemas/Grant"
        required: true
      responses:
        "201":
          content:
            application/json:
              schema:
                "$ref": "#/components/schemas/Credential"
          description: The grant
        "4XX":
          "$ref": "#/components/responses/Refused"
        "503":
          "$ref": "#/components/responses/Unavailable"
      summary: Grant a role to a certificate's name
      tags:
        - access
  /api/v1/certificates/{name}:
    delete:
      operationId: revoke_certificate
      parameters:
        - in: path
          name: name
          required: true
          schema:
            "$ref": "#/components/schemas/NodeName"
        - description: Why, for the audit trail.
          in: query
          name: reason
          required: false
          schema:
            type: string
      responses:
        "204":
          description: Revoked
        "4XX":
          "$ref": "#/components/responses/Refused"
        "503":
          "$ref": "#/components/responses/Unavailable"
      summary: Take a certificate's role away
      tags:
        - access
  /api/v1/changes:
    post:
      operationId: change_many
      parameters:
        - description: Why, for the audit trail.
          in: query
          name: reason
          required: false
          schema:
            type: string
      requestBody:
        content:
          application/json:
            schema:
              "$ref": "#/components/schemas/ChangeRequest"
        required: true
      responses:
        "200":
          content:
            application/json:
              schema:
                "$ref": "#/components/schemas/ChangeReport"
          description: The effect on each node
        "4XX":
          "$ref": "#/components/responses/Refused"
        "503":
          "$ref": "#/components/responses/Unavailable"
      summary: Change many nodes, all or nothing
      tags:
        - changes
  /api/v1/counts:
    get:
      operationId: count
      parameters:
        - description: A rule. Left out, every node matches.
          in: query
          name: query
          required: false
          schema:
            type: string
        - description: Paths to count by, separated by commas.
          in: query
          name: by
          required: false
          schema:
            type: string
        - description: As in a search.
          in: query
          name: at
          required: false
          schema:
            type: string
      responses:
        "200":
          content:
            application/json:
              schema:
                "$ref": "#/components/schemas/Counts"
          description: The counts
        "4XX":
          "$ref": "#/components/responses/Refused"
        "503":
          "$ref": "#/components/responses/Unavailable"
      summary: Count nodes by the values of any paths
      tags:
        - nodes
  /api/v1/environments:
    get:
      operationId: list_environments
      parameters:
        - description: "Items a page. Default: 100."
          in: query
          name: limit
          required: false
          schema:
            maximum: 10000
            minimum: 1
            type: integer
        - description: The `next` of the previous page.
          in: query
          name: cursor
          required: false
          schema:
            type: string
      responses:
        "200":
          content:
            application/json:
              schema:
                "$ref": "#/components/schemas/Page_Environment"
          description: The environments
        "4XX":
          "$ref": "#/components/responses/Refused"
        "503":
          "$ref": "#/components/responses/Unavailable"
      summary: List the deployed environments; empty if no list is kept
      tags:
        - environments
  /api/v1/environments/puppet/{name}/classes:
    put:
      operationId: replace_classes
      parameters:
        - in: path
          name: name
          required: true
          schema:
            "$ref": "#/components/schemas/EnvName"
        - description: Why, for the audit trail.
          in: query
          name: reason
          required: false
          schema:
            type: string
      requestBody:
        content:
          application/json:
            schema:
              "$ref": "#/components/schemas/ClassList"
        required: true
      responses:
        "200":
          content:
            application/json:
              schema:
                "$ref": "#/components/schemas/CodeChange"
          description: What changed
        "4XX":
          "$ref": "#/components/responses/Refused"
        "503":
          "$ref": "#/components/responses/Unavailable"
      summary: Replace the list of a Puppet environment's classes
      tags:
        - environments
  /api/v1/environments/salt/{name}/states:
    put:
      operationId: replace_states
      parameters:
        - in: path
          name: name
          required: true
          schema:
            "$ref": "#/components/schemas/EnvName"
        - description: Why, for the audit trail.
          in: query
          name: reason
          required: false
          schema:
            type: string
      requestBody:
        content:
          application/json:
            schema:
              "$ref": "#/components/schemas/StateList"
        required: true
      responses:
        "200":
          content:
            application/json:
              schema:
                "$ref": "#/components/schemas/CodeChange"
          description: What changed
        "4XX":
          "$ref": "#/components/responses/Refused"
        "503":
          "$ref": "#/components/responses/Unavailable"
      summary: Replace the list of a Salt environment's states
      tags:
        - environments
  /api/v1/environments/{tool}:
    delete:
      operationId: clear
      parameters:
        - in: path
          name: tool
          required: true
          schema:
            "$ref": "#/components/schemas/Tool"
        - description: Why, for the audit trail.
          in: query
          name: reason
          required: false
          schema:
            type: string
      responses:
        "204":
          description: The list is no longer kept
        "4XX":
          "$ref": "#/components/responses/Refused"
        "503":
          "$ref": "#/components/responses/Unavailable"
      summary: Stop keeping Puppet's or Salt's list, and its classes or states
      tags:
        - environments
    put:
      operationId: sync
      parameters:
        - in: path
          name: tool
          required: true
          schema:
            "$ref": "#/components/schemas/Tool"
        - description: Why, for the audit trail.
          in: query
          name: reason
          required: false
          schema:
            type: string
      requestBody:
        content:
          application/json:
            schema:
              "$ref": "#/components/schemas/EnvironmentList"
        required: true
      responses:
        "200":
          content:
            application/json:
              schema:
                "$ref": "#/components/schemas/EnvironmentSync"
          description: What changed, and the nodes left in a deleted environment
        "4XX":
          "$ref": "#/components/responses/Refused"
        "503":
          "$ref": "#/components/responses/Unavailable"
      summary: Replace Puppet's or Salt's list
      tags:
        - environments
  /api/v1/events:
    delete:
      operationId: prune
      parameters:
        - description: "Deletes events older than this: RFC 3339, a date, or an age such as `400d`."
          in: query
          name: before
          required: true
          schema:
            type: string
        - in: query
          name: reason
          required: false
          schema:
            type: string
        - in: query
          name: dry_run
          required: false
          schema:
            type: boolean
      responses:
        "200":
          content:
            application/json:
              schema:
                "$ref": "#/components/schemas/Pruned"
          description: How many
        "4XX":
          "$ref": "#/components/responses/Refused"
        "503":
          "$ref": "#/components/responses/Unavailable"
      summary: Delete old events and history; this is itself recorded
      tags:
        - events
    get:
      operationId: list_events
      parameters:
        - in: query
          name: node
          required: false
          schema:
            "$ref": "#/components/schemas/NodeName"
        - in: query
          name: actor
          required: false
          schema:
            type: string
        - description: A kind such as `pin.set`, or a family such as `pin`. Separate several with commas.
          in: query
          name: kind
          required: false
          schema:
            type: string
        - description: Events that lead from or to this environment.
          in: query
          name: environment
          required: false
          schema:
            "$ref": "#/components/schemas/EnvName"
        - description: RFC 3339, a date, or an age such as `2d`.
          in: query
          name: since
          required: false
          schema:
            type: string
        - description: As `since`.
          in: query
          name: until
          required: false
          schema:
            type: string
        - description: "Default: newest first. With `oldest`, an event's id as `cursor` follows the trail without missing any."
          in: query
          name: order
          required: false
          schema:
            enum:
              - newest
              - oldest
            type: string
        - description: "Items a page. Default: 100."
          in: query
          name: limit
          required: false
          schema:
            maximum: 10000
            minimum: 1
            type: integer
        - description: The `next` of the previous page.
          in: query
          name: cursor
          required: false
          schema:
            type: string
      responses:
        "200":
          content:
            application/json:
              schema:
                "$ref": "#/components/schemas/Page_Event"
          description: The events
        "4XX":
          "$ref": "#/components/responses/Refused"
        "503":
          "$ref": "#/components/responses/Unavailable"
      summary: List audit events
      tags:
        - events
  /api/v1/events/retention:
    get:
      operationId: retention
      responses:
        "200":
          content:
            application/json:
              schema:
                "$ref": "#/components/schemas/Retention"
          description: The retention
        "4XX":
          "$ref": "#/components/responses/Refused"
        "503":
          "$ref": "#/components/responses/Unavailable"
      summary: Read how long events and history are kept
      tags:
        - events
    put:
      operationId: set_retention
      parameters:
        - description: Why, for the audit trail.
          in: query
          name: reason
          required: false
          schema:
            type: string
      requestBody:
        content:
          application/json:
            schema:
              "$ref": "#/components/schemas/Retention"
        required: true
      responses:
        "200":
          content:
            application/json:
              schema:
                "$ref": "#/components/schemas/Retention"
          description: The retention
        "4XX":
          "$ref": "#/components/responses/Refused"
        "503":
          "$ref": "#/components/responses/Unavailable"
      summary: Set how long events and history are kept; older ones are then pruned, now and from time to time
      tags:
        - events
  /api/v1/export:
    get:
      operationId: export
      responses:
        "200":
          content:
            application/json:
              schema:
                "$ref": "#/components/schemas/Export"
          description: The export
        "4XX":
          "$ref": "#/components/responses/Refused"
        "503":
          "$ref": "#/components/responses/Unavailable"
      summary: The policy, environment lists, pins and assignments, secrets included
      tags:
        - migration
  /api/v1/grants:
    get:
      operationId: list_grants
      parameters:
        - description: "Items a page. Default: 100."
          in: query
          name: limit
          required: false
          schema:
            maximum: 10000
            minimum: 1
            type: integer
        - description: The `next` of the previous page.
          in: query
          name: cursor
          required: false
          schema:
            type: string
      responses:
        "200":
          content:
            application/json:
              schema:
                "$ref": "#/components/schemas/Page_SsoGrant"
          description: The grants
        "4XX":
          "$ref": "#/components/responses/Refused"
        "503":
          "$ref": "#/components/responses/Unavailable"
      summary: List the roles of the identity provider's groups and people
      tags:
        - access
  /api/v1/grants/{kind}:
    post:
      operationId: add_grant
      parameters:
        - in: path
          name: kind
          required: true
          schema:
            enum:
              - group
              - person
            type: string
      requestBody:
        content:
          application/json:
            schema:
              "$ref": "#/components/schemas/Grant"
        required: true
      responses:
        "201":
          content:
            application/json:
              schema:
                "$ref": "#/components/schemas/SsoGrant"
          description: The grant
        "4XX":
          "$ref": "#/components/responses/Refused"
        "503":
          "$ref": "#/components/responses/Unavailable"
      summary: Grant a role to a group or a person
      tags:
        - access
  /api/v1/grants/{kind}/{name}:
    delete:
      operationId: revoke_grants
      parameters:
        - in: path
          name: kind
          required: true
          schema:
            enum:
              - group
              - person
            type: string
        - in: path
          name: name
          required: true
          schema:
            type: string
        - description: "Default: every role."
          in: query
          name: role
          required: false
          schema:
            enum:
              - classifier
              - viewer
              - operator
              - deployer
              - admin
            type: string
        - description: Why, for the audit trail.
          in: query
          name: reason
          required: false
          schema:
            type: string
      responses:
        "204":
          description: Revoked
        "4XX":
          "$ref": "#/components/responses/Refused"
        "503":
          "$ref": "#/components/responses/Unavailable"
      summary: Take roles from a group or a person, on every replica from the next request
      tags:
        - access
  /api/v1/import:
    post:
      operationId: restore
      parameters:
        - description: Keeps the pins and assignments of nodes that the export does not name.
          in: query
          name: merge
          required: false
          schema:
            type: boolean
        - in: query
          name: reason
          required: false
          schema:
            type: string
        - description: Reports the effect, and changes nothing.
          in: query
          name: dry_run
          required: false
          schema:
            type: boolean
      requestBody:
        content:
          application/json:
            schema:
              "$ref": "#/components/schemas/Export"
        required: true
      responses:
        "200":
          content:
            application/json:
              schema:
                "$ref": "#/components/schemas/Restored"
          description: The effect
        "4XX":
          "$ref": "#/components/responses/Refused"
        "503":
          "$ref": "#/components/responses/Unavailable"
      summary: Restore an export, all or nothing
      tags:
        - migration
  /api/v1/import/assignments:
    post:
      operationId: import_assignments
      parameters:
        - description: Why, for the audit trail.
          in: query
          name: reason
          required: false
          schema:
            type: string
      requestBody:
        content:
          application/json:
            schema:
              "$ref": "#/components/schemas/ChangeRequest"
        required: true
      responses:
        "200":
          content:
            application/json:
              schema:
                "$ref": "#/components/schemas/ChangeReport"
          description: The effect on each node
        "4XX":
          "$ref": "#/components/responses/Refused"
        "503":
          "$ref": "#/components/responses/Unavailable"
      summary: As `/api/v1/changes`, with room for a whole fleet's classes and parameters
      tags:
        - migration
  /api/v1/import/facts:
    post:
      description: A bad report is skipped, and older facts never replace newer ones. This is no check-in.
      operationId: import_facts
      parameters:
        - description: Where the facts come from, for the audit trail.
          in: query
          name: origin
          required: false
          schema:
            type: string
        - in: query
          name: reason
          required: false
          schema:
            type: string
        - description: Reports the effect, and changes nothing.
          in: query
          name: dry_run
          required: false
          schema:
            type: boolean
      requestBody:
        content:
          application/x-ndjson:
            schema:
              "$ref": "#/components/schemas/ImportedReport"
        required: false
      responses:
        "200":
          content:
            application/json:
              schema:
                "$ref": "#/components/schemas/FactImport"
          description: What became of each report
        "4XX":
          "$ref": "#/components/responses/Refused"
        "503":
          "$ref": "#/components/responses/Unavailable"
      summary: "Import Puppet facts: up to 1,000 reports, one on each line"
      tags:
        - migration
  /api/v1/import/grains:
    post:
      operationId: import_grains
      parameters:
        - description: Where the facts come from, for the audit trail.
          in: query
          name: origin
          required: false
          schema:
            type: string
        - in: query
          name: reason
          required: false
          schema:
            type: string
        - description: Reports the effect, and changes nothing.
          in: query
          name: dry_run
          required: false
          schema:
            type: boolean
      requestBody:
        content:
          application/x-ndjson:
            schema:
              "$ref": "#/components/schemas/ImportedReport"
        required: false
      responses:
        "200":
          content:
            application/json:
              schema:
                "$ref": "#/components/schemas/FactImport"
          description: What became of each report
        "4XX":
          "$ref": "#/components/responses/Refused"
        "503":
          "$ref": "#/components/responses/Unavailable"
      summary: Import Salt's grains, as facts are imported; `facts` holds the grains
      tags:
        - migration
  /api/v1/import/policy:
    post:
      operationId: import_policy
      parameters:
        - description: Why, for the audit trail.
          in: query
          name: reason
          required: false
          schema:
            type: string
        - description: Accepts classes, parameters and states that an environment lacks.
          in: query
          name: allow_unknown
          required: false
          schema:
            type: boolean
      requestBody:
        content:
          application/json:
            schema:
              "$ref": "#/components/schemas/PolicyImport"
        required: true
      responses:
        "200":
          content:
            application/json:
              schema:
                "$ref": "#/components/schemas/Restored"
          description: The effect
        "4XX":
          "$ref": "#/components/responses/Refused"
        "503":
          "$ref": "#/components/responses/Unavailable"
      summary: Apply a policy together with a label that its rules read, all or nothing
      tags:
        - migration
  /api/v1/inventory:
    get:
      operationId: inventory
      parameters:
        - in: query
          name: format
          required: true
          schema:
            enum:
              - prometheus
            type: string
        - description: A rule. Left out, every node matches. Destroyed machines never do.
          in: query
          name: query
          required: false
          schema:
            type: string
        - description: Further paths to make labels of, separated by commas.
          in: query
          name: columns
          required: false
          schema:
            type: string
        - description: "The targets' port. Default: 9100."
          in: query
          name: port
          required: false
          schema:
            format: int32
            maximum: 65535
            minimum: 1
            type: integer
      responses:
        "200":
          content:
            application/json:
              schema:
                items:
                  "$ref": "#/components/schemas/TargetGroup"
                type: array
          description: Every matching node
        "4XX":
          "$ref": "#/components/responses/Refused"
        "503":
          "$ref": "#/components/responses/Unavailable"
      summary: List nodes as targets for Prometheus's HTTP service discovery
      tags:
        - nodes
  /api/v1/login:
    delete:
      operationId: end_login
      responses:
        "204":
          description: Ended
        "4XX":
          "$ref": "#/components/responses/Refused"
        "503":
          "$ref": "#/components/responses/Unavailable"
      security:
        - {}
        - token: []
      summary: End the login whose token this request carries, even if its person has lost every grant
      tags:
        - access
  /api/v1/login/device:
    post:
      operationId: begin_login
      responses:
        "200":
          content:
            application/json:
              schema:
                "$ref": "#/components/schemas/DeviceLogin"
          description: What to do in a browser
        "4XX":
          "$ref": "#/components/responses/Refused"
        "503":
          "$ref": "#/components/responses/Unavailable"
      security:
        - {}
      summary: Begin to sign in through the identity provider's device flow
      tags:
        - access
  /api/v1/login/token:
    post:
      operationId: poll_login
      requestBody:
        content:
          application/json:
            schema:
              "$ref": "#/components/schemas/DevicePoll"
        required: true
      responses:
        "200":
          content:
            application/json:
              schema:
                "$ref": "#/components/schemas/LoginState"
          description: How far the login has come
        "4XX":
          "$ref": "#/components/responses/Refused"
        "503":
          "$ref": "#/components/responses/Unavailable"
      security:
        - {}
      summary: Ask whether the person has approved the login, and if so get their token
      tags:
        - access
  /api/v1/logins/{name}:
    delete:
      operationId: end_logins
      parameters:
        - in: path
          name: name
          required: true
          schema:
            type: string
        - description: Why, for the audit trail.
          in: query
          name: reason
          required: false
          schema:
            type: string
      responses:
        "204":
          description: Signed out
        "4XX":
          "$ref": "#/components/responses/Refused"
        "503":
          "$ref": "#/components/responses/Unavailable"
      summary: Sign a person out of the console and the command line
      tags:
        - access
  /api/v1/nodes:
    get:
      operationId: search
      parameters:
        - description: A rule. Left out, every node matches.
          in: query
          name: query
          required: false
          schema:
            type: string
        - description: Paths whose values to return, separated by commas. `labels`, `facts`, `grains` and `trusted` may be whole.
          in: query
          name: columns
          required: false
          schema:
            type: string
        - description: "Answers for a past time, from what was served: RFC 3339, a date, or an age such as `2d`.\nThe rule may then read `name`, `environment`, `source` and `group`."
          in: query
          name: at
          required: false
          schema:
            type: string
        - description: "Items a page. Default: 100."
          in: query
          name: limit
          required: false
          schema:
            maximum: 10000
            minimum: 1
            type: integer
        - description: The `next` of the previous page.
          in: query
          name: cursor
          required: false
          schema:
            type: string
      responses:
        "200":
          content:
            application/json:
              schema:
                "$ref": "#/components/schemas/Page_NodeSummary"
          description: The matching nodes
        "4XX":
          "$ref": "#/components/responses/Refused"
        "503":
          "$ref": "#/components/responses/Unavailable"
      summary: Search nodes, in order of name
      tags:
        - nodes
  /api/v1/nodes/{name}:
    delete:
      operationId: forget
      parameters:
        - in: path
          name: name
          required: true
          schema:
            "$ref": "#/components/schemas/NodeName"
        - description: Why, for the audit trail.
          in: query
          name: reason
          required: false
          schema:
            type: string
      responses:
        "200":
          content:
            application/json:
              schema:
                "$ref": "#/components/schemas/NodeChange"
          description: The effect
        "4XX":
          "$ref": "#/components/responses/Refused"
        "503":
          "$ref": "#/components/responses/Unavailable"
      summary: "Forget a node: drop its record and facts, and keep its events"
      tags:
        - changes
    get:
      operationId: node
      parameters:
        - in: path
          name: name
          required: true
          schema:
            "$ref": "#/components/schemas/NodeName"
      responses:
        "200":
          content:
            application/json:
              schema:
                "$ref": "#/components/schemas/NodeDetail"
          description: The node
        "4XX":
          "$ref": "#/components/responses/Refused"
        "503":
          "$ref": "#/components/responses/Unavailable"
      summary: Read a node's record
      tags:
        - nodes
  /api/v1/nodes/{name}/assignment:
    delete:
      operationId: unassign
      parameters:
        - in: path
          name: name
          required: true
          schema:
            "$ref": "#/components/schemas/NodeName"
        - description: Why, for the audit trail.
          in: query
          name: reason
          required: false
          schema:
            type: string
        - description: Fail with 412 unless this is the present `ETag`.
          in: header
          name: If-Match
          required: false
          schema:
            type: string
        - description: With `*`, fail with 412 if there is one already.
          in: header
          name: If-None-Match
          required: false
          schema:
            type: string
      responses:
        "200":
          content:
            application/json:
              schema:
                "$ref": "#/components/schemas/NodeChange"
          description: The effect
        "4XX":
          "$ref": "#/components/responses/Refused"
        "503":
          "$ref": "#/components/responses/Unavailable"
      summary: Remove a node's assignment
      tags:
        - changes
    get:
      operationId: assignment
      parameters:
        - in: path
          name: name
          required: true
          schema:
            "$ref": "#/components/schemas/NodeName"
      responses:
        "200":
          content:
            application/json:
              schema:
                "$ref": "#/components/schemas/Assignment"
          description: The assignment
          headers:
            ETag:
              description: For a change's `If-Match`
              schema:
                type: string
        "4XX":
          "$ref": "#/components/responses/Refused"
        "503":
          "$ref": "#/components/responses/Unavailable"
      summary: Read a node's assignment
      tags:
        - nodes
    patch:
      operationId: patch_assignment
      parameters:
        - in: path
          name: name
          required: true
          schema:
            "$ref": "#/components/schemas/NodeName"
        - description: Why, for the audit trail.
          in: query
          name: reason
          required: false
          schema:
            type: string
        - description: Accepts classes, parameters and states that an environment lacks.
          in: query
          name: allow_unknown
          required: false
          schema:
            type: boolean
        - description: Fail with 412 unless this is the present `ETag`.
          in: header
          name: If-Match
          required: false
          schema:
            type: string
        - description: With `*`, fail with 412 if there is one already.
          in: header
          name: If-None-Match
          required: false
          schema:
            type: string
      requestBody:
        content:
          application/json:
            schema:
              "$ref": "#/components/schemas/NewAssignment"
        required: true
      responses:
        "200":
          content:
            application/json:
              schema:
                "$ref": "#/components/schemas/NodeChange"
          description: The effect
          headers:
            ETag:
              description: For the next change's `If-Match`; absent if nothing is left
              schema:
                type: string
        "4XX":
          "$ref": "#/components/responses/Refused"
        "503":
          "$ref": "#/components/responses/Unavailable"
      summary: Alter a node's assignment by a JSON merge patch, in which null removes a key
      tags:
        - changes
    put:
      operationId: assign
      parameters:
        - in: path
          name: name
          required: true
          schema:
            "$ref": "#/components/schemas/NodeName"
        - description: Why, for the audit trail.
          in: query
          name: reason
          required: false
          schema:
            type: string
        - description: Accepts classes, parameters and states that an environment lacks.
          in: query
          name: allow_unknown
          required: false
          schema:
            type: boolean
        - description: Fail with 412 unless this is the present `ETag`.
          in: header
          name: If-Match
          required: false
          schema:
            type: string
        - description: With `*`, fail with 412 if there is one already.
          in: header
          name: If-None-Match
          required: false
          schema:
            type: string
      requestBody:
        content:
          application/json:
            schema:
              "$ref": "#/components/schemas/NewAssignment"
        required: true
      responses:
        "200":
          content:
            application/json:
              schema:
                "$ref": "#/components/schemas/NodeChange"
          description: The effect
          headers:
            ETag:
              description: For the next change's `If-Match`; absent if nothing is left
              schema:
                type: string
        "4XX":
          "$ref": "#/components/responses/Refused"
        "503":
          "$ref": "#/components/responses/Unavailable"
      summary: Replace a node's assignment
      tags:
        - changes
  /api/v1/nodes/{name}/explanation:
    get:
      operationId: explanation
      parameters:
        - in: path
          name: name
          required: true
          schema:
            "$ref": "#/components/schemas/NodeName"
        - description: "Whose answer. Default: Puppet's, unless only Salt knows the node."
          in: query
          name: tool
          required: false
          schema:
            description: Who asks about a node.
            enum:
              - puppet
              - salt
            type: string
      responses:
        "200":
          content:
            application/json:
              schema:
                "$ref": "#/components/schemas/Explanation"
          description: The answer and each step to it
        "4XX":
          "$ref": "#/components/responses/Refused"
        "503":
          "$ref": "#/components/responses/Unavailable"
      summary: Explain what a node would get now
      tags:
        - nodes
  /api/v1/nodes/{name}/facts:
    get:
      operationId: facts
      parameters:
        - in: path
          name: name
          required: true
          schema:
            "$ref": "#/components/schemas/NodeName"
      responses:
        "200":
          content:
            application/json:
              schema:
                "$ref": "#/components/schemas/Facts"
          description: What the node last reported
        "4XX":
          "$ref": "#/components/responses/Refused"
        "503":
          "$ref": "#/components/responses/Unavailable"
      summary: Read a node's cached facts, grains and trusted data
      tags:
        - nodes
  /api/v1/nodes/{name}/freeze:
    delete:
      operationId: thaw
      parameters:
        - in: path
          name: name
          required: true
          schema:
            "$ref": "#/components/schemas/NodeName"
        - description: Why, for the audit trail.
          in: query
          name: reason
          required: false
          schema:
            type: string
      responses:
        "200":
          content:
            application/json:
              schema:
                "$ref": "#/components/schemas/NodeChange"
          description: The effect
        "4XX":
          "$ref": "#/components/responses/Refused"
        "503":
          "$ref": "#/components/responses/Unavailable"
      summary: End a node's freeze
      tags:
        - changes
    put:
      operationId: freeze
      parameters:
        - in: path
          name: name
          required: true
          schema:
            "$ref": "#/components/schemas/NodeName"
        - description: Why, for the audit trail.
          in: query
          name: reason
          required: false
          schema:
            type: string
      requestBody:
        content:
          application/json:
            schema:
              "$ref": "#/components/schemas/NewFreeze"
        required: true
      responses:
        "200":
          content:
            application/json:
              schema:
                "$ref": "#/components/schemas/NodeChange"
          description: The effect
        "4XX":
          "$ref": "#/components/responses/Refused"
        "503":
          "$ref": "#/components/responses/Unavailable"
      summary: Keep a node's last answers whole, whatever the policy, pins and facts do
      tags:
        - changes
  /api/v1/nodes/{name}/history:
    get:
      operationId: history
      parameters:
        - in: path
          name: name
          required: true
          schema:
            "$ref": "#/components/schemas/NodeName"
        - description: Lists only what was in force at this time, one entry for each tool, with its answer.
          in: query
          name: at
          required: false
          schema:
            type: string
        - description: "Items a page. Default: 100."
          in: query
          name: limit
          required: false
          schema:
            maximum: 10000
            minimum: 1
            type: integer
        - description: The `next` of the previous page.
          in: query
          name: cursor
          required: false
          schema:
            type: string
      responses:
        "200":
          content:
            application/json:
              schema:
                "$ref": "#/components/schemas/Page_HistoryEntry"
          description: The entries
        "4XX":
          "$ref": "#/components/responses/Refused"
        "503":
          "$ref": "#/components/responses/Unavailable"
      summary: List what a node was served, newest first
      tags:
        - nodes
  /api/v1/nodes/{name}/hold:
    delete:
      operationId: release
      parameters:
        - in: path
          name: name
          required: true
          schema:
            "$ref": "#/components/schemas/NodeName"
        - description: Why, for the audit trail.
          in: query
          name: reason
          required: false
          schema:
            type: string
      responses:
        "200":
          content:
            application/json:
              schema:
                "$ref": "#/components/schemas/NodeChange"
          description: The effect
        "4XX":
          "$ref": "#/components/responses/Refused"
        "503":
          "$ref": "#/components/responses/Unavailable"
      summary: Release a held node
      tags:
        - changes
  /api/v1/nodes/{name}/pin:
    delete:
      operationId: unpin
      parameters:
        - in: path
          name: name
          required: true
          schema:
            "$ref": "#/components/schemas/NodeName"
        - description: Why, for the audit trail.
          in: query
          name: reason
          required: false
          schema:
            type: string
        - description: Fail with 412 unless this is the present `ETag`.
          in: header
          name: If-Match
          required: false
          schema:
            type: string
        - description: With `*`, fail with 412 if there is one already.
          in: header
          name: If-None-Match
          required: false
          schema:
            type: string
      responses:
        "200":
          content:
            application/json:
              schema:
                "$ref": "#/components/schemas/NodeChange"
          description: The effect
        "4XX":
          "$ref": "#/components/responses/Refused"
        "503":
          "$ref": "#/components/responses/Unavailable"
      summary: Remove a node's pin, and any that is scheduled
      tags:
        - changes
    get:
      operationId: pins
      parameters:
        - in: path
          name: name
          required: true
          schema:
            "$ref": "#/components/schemas/NodeName"
      responses:
        "200":
          content:
            application/json:
              schema:
                "$ref": "#/components/schemas/Pins"
          description: The pins
          headers:
            ETag:
              description: For a change's `If-Match`
              schema:
                type: string
        "4XX":
          "$ref": "#/components/responses/Refused"
        "503":
          "$ref": "#/components/responses/Unavailable"
      summary: Read a node's pin, and any that is scheduled
      tags:
        - nodes
    put:
      operationId: pin
      parameters:
        - in: path
          name: name
          required: true
          schema:
            "$ref": "#/components/schemas/NodeName"
        - description: Why, for the audit trail.
          in: query
          name: reason
          required: false
          schema:
            type: string
        - description: Accepts classes, parameters and states that an environment lacks.
          in: query
          name: allow_unknown
          required: false
          schema:
            type: boolean
        - description: Fail with 412 unless this is the present `ETag`.
          in: header
          name: If-Match
          required: false
          schema:
            type: string
        - description: With `*`, fail with 412 if there is one already.
          in: header
          name: If-None-Match
          required: false
          schema:
            type: string
      requestBody:
        content:
          application/json:
            schema:
              "$ref": "#/components/schemas/NewPin"
        required: true
      responses:
        "200":
          content:
            application/json:
              schema:
                "$ref": "#/components/schemas/NodeChange"
          description: The effect
          headers:
            ETag:
              description: For the next change's `If-Match`; absent if nothing is left
              schema:
                type: string
        "4XX":
          "$ref": "#/components/responses/Refused"
        "503":
          "$ref": "#/components/responses/Unavailable"
      summary: Pin a node to an environment; this works before its first contact
      tags:
        - changes
  /api/v1/nodes/{name}/rename:
    post:
      operationId: rename_node
      parameters:
        - in: path
          name: name
          required: true
          schema:
            "$ref": "#/components/schemas/NodeName"
      requestBody:
        content:
          application/json:
            schema:
              "$ref": "#/components/schemas/Rename"
        required: true
      responses:
        "200":
          content:
            application/json:
              schema:
                "$ref": "#/components/schemas/Renamed"
          description: The effect
        "4XX":
          "$ref": "#/components/responses/Refused"
        "503":
          "$ref": "#/components/responses/Unavailable"
      summary: Move a node's assignment and pins to a new name, link the histories, and forget the old name
      tags:
        - changes
  /api/v1/nodes/{name}/runs:
    get:
      operationId: list_runs
      parameters:
        - in: path
          name: name
          required: true
          schema:
            "$ref": "#/components/schemas/NodeName"
        - description: "Items a page. Default: 100."
          in: query
          name: limit
          required: false
          schema:
            maximum: 10000
            minimum: 1
            type: integer
        - description: The `next` of the previous page.
          in: query
          name: cursor
          required: false
          schema:
            type: string
      responses:
        "200":
          content:
            application/json:
              schema:
                "$ref": "#/components/schemas/Page_Run"
          description: Up to 20 for each tool
        "4XX":
          "$ref": "#/components/responses/Refused"
        "503":
          "$ref": "#/components/responses/Unavailable"
      summary: List a node's last runs, newest first
      tags:
        - nodes
  /api/v1/policy:
    get:
      operationId: show
      parameters:
        - description: "A delegated part. Default: the main document."
          in: query
          name: part
          required: false
          schema:
            "$ref": "#/components/schemas/PartName"
        - description: "Default: the version in force."
          in: query
          name: version
          required: false
          schema:
            format: int64
            type: integer
        - description: "Default: as it was written, unless `Accept` prefers JSON."
          in: query
          name: format
          required: false
          schema:
            enum:
              - json
              - yaml
            type: string
      responses:
        "200":
          content:
            application/json:
              schema:
                "$ref": "#/components/schemas/PolicyDocument"
            application/yaml:
              schema:
                "$ref": "#/components/schemas/PolicyYaml"
          description: The document
          headers:
            ETag:
              description: The version, in quotes
              schema:
                type: string
            Holdfast-Redacted:
              description: "`true` if sensitive values, and the comments, were removed"
              schema:
                type: string
        "4XX":
          "$ref": "#/components/responses/Refused"
        "503":
          "$ref": "#/components/responses/Unavailable"
      summary: Read the policy as it was written, comments included
      tags:
        - policy
    put:
      operationId: apply
      parameters:
        - description: "A delegated part. Default: the main document."
          in: query
          name: part
          required: false
          schema:
            "$ref": "#/components/schemas/PartName"
        - description: Why, for the audit trail.
          in: query
          name: reason
          required: false
          schema:
            type: string
        - description: Accepts classes, parameters and states that an environment lacks.
          in: query
          name: allow_unknown
          required: false
          schema:
            type: boolean
        - description: Fail with 412 if a later version has changed the main document, or the part that is applied
          in: header
          name: If-Match
          required: false
          schema:
            pattern: '^(\*|(W/)?"?[0-9]+"?)$'
            type: string
      requestBody:
        content:
          application/json:
            schema:
              "$ref": "#/components/schemas/PolicyDocument"
          application/yaml:
            schema:
              "$ref": "#/components/schemas/PolicyYaml"
        required: true
      responses:
        "200":
          content:
            application/json:
              schema:
                "$ref": "#/components/schemas/Applied"
          description: The version now in force
        "4XX":
          "$ref": "#/components/responses/Refused"
        "503":
          "$ref": "#/components/responses/Unavailable"
      summary: Put a policy in force
      tags:
        - policy
  /api/v1/policy/history:
    get:
      operationId: versions
      parameters:
        - description: Only the versions that changed this part.
          in: query
          name: part
          required: false
          schema:
            "$ref": "#/components/schemas/PartName"
        - description: "Items a page. Default: 100."
          in: query
          name: limit
          required: false
          schema:
            maximum: 10000
            minimum: 1
            type: integer
        - description: The `next` of the previous page.
          in: query
          name: cursor
          required: false
          schema:
            type: string
      responses:
        "200":
          content:
            application/json:
              schema:
                "$ref": "#/components/schemas/Page_PolicyVersion"
          description: The versions
        "4XX":
          "$ref": "#/components/responses/Refused"
        "503":
          "$ref": "#/components/responses/Unavailable"
      summary: List the policy's versions, newest first
      tags:
        - policy
  /api/v1/policy/parts:
    get:
      operationId: parts
      parameters:
        - description: "Items a page. Default: 100."
          in: query
          name: limit
          required: false
          schema:
            maximum: 10000
            minimum: 1
            type: integer
        - description: The `next` of the previous page.
          in: query
          name: cursor
          required: false
          schema:
            type: string
      responses:
        "200":
          content:
            application/json:
              schema:
                "$ref": "#/components/schemas/Page_Part"
          description: The parts
        "4XX":
          "$ref": "#/components/responses/Refused"
        "503":
          "$ref": "#/components/responses/Unavailable"
      summary: List the parts that the policy in force delegates to
      tags:
        - policy
  /api/v1/policy/plan:
    post:
      operationId: plan
      parameters:
        - description: "A delegated part. Default: the main document."
          in: query
          name: part
          required: false
          schema:
            "$ref": "#/components/schemas/PartName"
        - description: Plans a rollback to this version, instead of a document in the body.
          in: query
          name: version
          required: false
          schema:
            format: int64
            type: integer
        - description: "How many affected nodes to list in `items`. Default: none."
          in: query
          name: list
          required: false
          schema:
            maximum: 100000
            minimum: 0
            type: integer
      requestBody:
        content:
          application/json:
            schema:
              "$ref": "#/components/schemas/PolicyDocument"
          application/yaml:
            schema:
              "$ref": "#/components/schemas/PolicyYaml"
        required: false
      responses:
        "200":
          content:
            application/json:
              schema:
                "$ref": "#/components/schemas/Plan"
          description: The plan
        "4XX":
          "$ref": "#/components/responses/Refused"
        "503":
          "$ref": "#/components/responses/Unavailable"
      summary: Show what a policy would do to the known nodes
      tags:
        - policy
  /api/v1/policy/rollback:
    post:
      operationId: rollback
      parameters:
        - description: "A delegated part. Default: the main document."
          in: query
          name: part
          required: false
          schema:
            "$ref": "#/components/schemas/PartName"
        - description: Why, for the audit trail.
          in: query
          name: reason
          required: false
          schema:
            type: string
        - description: Accepts classes, parameters and states that an environment lacks.
          in: query
          name: allow_unknown
          required: false
          schema:
            type: boolean
        - description: Fail with 412 if a later version has changed the main document, or the part that is applied
          in: header
          name: If-Match
          required: false
          schema:
            pattern: '^(\*|(W/)?"?[0-9]+"?)$'
            type: string
      requestBody:
        content:
          application/json:
            schema:
              "$ref": "#/components/schemas/Rollback"
        required: true
      responses:
        "200":
          content:
            application/json:
              schema:
                "$ref": "#/components/schemas/Applied"
          description: The version now in force
        "4XX":
          "$ref": "#/components/responses/Refused"
        "503":
          "$ref": "#/components/responses/Unavailable"
      summary: Put an earlier version's document in force, as a new version
      tags:
        - policy
  /api/v1/rollouts:
    get:
      operationId: list_rollouts
      parameters:
        - description: "Items a page. Default: 100."
          in: query
          name: limit
          required: false
          schema:
            maximum: 10000
            minimum: 1
            type: integer
        - description: The `next` of the previous page.
          in: query
          name: cursor
          required: false
          schema:
            type: string
      responses:
        "200":
          content:
            application/json:
              schema:
                "$ref": "#/components/schemas/Page_RolloutSummary"
          description: The roll-outs
        "4XX":
          "$ref": "#/components/responses/Refused"
        "503":
          "$ref": "#/components/responses/Unavailable"
      summary: List the roll-outs of the policy in force, by group
      tags:
        - rollouts
  /api/v1/rollouts/{group}:
    get:
      operationId: rollout_status
      parameters:
        - in: path
          name: group
          required: true
          schema:
            type: string
      responses:
        "200":
          content:
            application/json:
              schema:
                "$ref": "#/components/schemas/RolloutSummary"
          description: The roll-out
        "4XX":
          "$ref": "#/components/responses/Refused"
        "503":
          "$ref": "#/components/responses/Unavailable"
      summary: Show a roll-out's evidence, and what it is waiting for
      tags:
        - rollouts
  /api/v1/rollouts/{group}/{command}:
    post:
      operationId: steer_rollout
      parameters:
        - in: path
          name: group
          required: true
          schema:
            type: string
        - in: path
          name: command
          required: true
          schema:
            "$ref": "#/components/schemas/RolloutCommand"
        - description: Why, for the audit trail.
          in: query
          name: reason
          required: false
          schema:
            type: string
        - description: Accepts classes, parameters and states that an environment lacks.
          in: query
          name: allow_unknown
          required: false
          schema:
            type: boolean
      responses:
        "200":
          content:
            application/json:
              schema:
                "$ref": "#/components/schemas/RolloutSummary"
          description: The roll-out afterwards
        "4XX":
          "$ref": "#/components/responses/Refused"
        "503":
          "$ref": "#/components/responses/Unavailable"
      summary: Pause, resume, advance, abort or restart a roll-out
      tags:
        - rollouts
  /api/v1/tokens:
    get:
      operationId: list_tokens
      parameters:
        - description: "Items a page. Default: 100."
          in: query
          name: limit
          required: false
          schema:
            maximum: 10000
            minimum: 1
            type: integer
        - description: The `next` of the previous page.
          in: query
          name: cursor
          required: false
          schema:
            type: string
      responses:
        "200":
          content:
            application/json:
              schema:
                "$ref": "#/components/schemas/Page_Credential"
          description: The tokens
        "4XX":
          "$ref": "#/components/responses/Refused"
        "503":
          "$ref": "#/components/responses/Unavailable"
      summary: List tokens, without their secrets
      tags:
        - access
    post:
      operationId: create_token
      parameters:
        - description: Why, for the audit trail.
          in: query
          name: reason
          required: false
          schema:
            type: string
      requestBody:
        content:
          application/json:
            schema:
              "$ref": "#/components/schemas/Grant"
        required: true
      responses:
        "201":
          content:
            application/json:
              schema:
                "$ref": "#/components/schemas/Credential"
          description: The token
        "4XX":
          "$ref": "#/components/responses/Refused"
        "503":
          "$ref": "#/components/responses/Unavailable"
      summary: Make a token; its secret is returned only this once
      tags:
        - access
  /api/v1/tokens/{name}:
    delete:
      operationId: revoke_token
      parameters:
        - in: path
          name: name
          required: true
          schema:
            type: string
        - description: Why, for the audit trail.
          in: query
          name: reason
          required: false
          schema:
            type: string
      responses:
        "204":
          description: Revoked
        "4XX":
          "$ref": "#/components/responses/Refused"
        "503":
          "$ref": "#/components/responses/Unavailable"
      summary: Revoke a token, on every replica from the next request
      tags:
        - access
  /api/v1/tokens/{name}/rotate:
    post:
      operationId: rotate_token
      parameters:
        - in: path
          name: name
          required: true
          schema:
            type: string
      requestBody:
        content:
          application/json:
            schema:
              "$ref": "#/components/schemas/Rotation"
        required: true
      responses:
        "200":
          content:
            application/json:
              schema:
                "$ref": "#/components/schemas/Rotated"
          description: The token
        "4XX":
          "$ref": "#/components/responses/Refused"
        "503":
          "$ref": "#/components/responses/Unavailable"
      summary: Give a token a new secret, which is returned only this once; the old one works for the overlap
      tags:
        - access
  /api/v1/webhooks:
    get:
      operationId: list_webhooks
      parameters:
        - description: "Items a page. Default: 100."
          in: query
          name: limit
          required: false
          schema:
            maximum: 10000
            minimum: 1
            type: integer
        - description: The `next` of the previous page.
          in: query
          name: cursor
          required: false
          schema:
            type: string
      responses:
        "200":
          content:
            application/json:
              schema:
                "$ref": "#/components/schemas/Page_Webhook"
          description: The webhooks
        "4XX":
          "$ref": "#/components/responses/Refused"
        "503":
          "$ref": "#/components/responses/Unavailable"
      summary: List webhooks, and how their delivery is going
      tags:
        - webhooks
    post:
      operationId: add_webhook
      requestBody:
        content:
          application/json:
            schema:
              "$ref": "#/components/schemas/NewWebhook"
        required: true
      responses:
        "201":
          content:
            application/json:
              schema:
                "$ref": "#/components/schemas/Webhook"
          description: The webhook
        "4XX":
          "$ref": "#/components/responses/Refused"
        "503":
          "$ref": "#/components/responses/Unavailable"
      summary: Add a webhook; its secret is returned only this once
      tags:
        - webhooks
  /api/v1/webhooks/{name}:
    delete:
      operationId: remove_webhook
      parameters:
        - in: path
          name: name
          required: true
          schema:
            "$ref": "#/components/schemas/WebhookName"
        - description: Why, for the audit trail.
          in: query
          name: reason
          required: false
          schema:
            type: string
      responses:
        "204":
          description: Removed
        "4XX":
          "$ref": "#/components/responses/Refused"
        "503":
          "$ref": "#/components/responses/Unavailable"
      summary: Remove a webhook, and drop what it has not delivered
      tags:
        - webhooks
  /api/v1/webhooks/{name}/test:
    post:
      operationId: test_webhook
      parameters:
        - in: path
          name: name
          required: true
          schema:
            "$ref": "#/components/schemas/WebhookName"
      responses:
        "200":
          content:
            application/json:
              schema:
                "$ref": "#/components/schemas/WebhookTest"
          description: How it went
        "4XX":
          "$ref": "#/components/responses/Refused"
        "503":
          "$ref": "#/components/responses/Unavailable"
      summary: Send a test message now
      tags:
        - webhooks
  /healthz:
    get:
      operationId: healthz
      responses:
        "200":
          content:
            text/plain:
              schema:
                type: string
          description: Alive
        "4XX":
          "$ref": "#/components/responses/Refused"
        "503":
          "$ref": "#/components/responses/Unavailable"
      security:
        - {}
      summary: Whether the process serves; it does so in a database outage too, with stale answers
      tags:
        - health
  /metrics:
    get:
      operationId: metrics
      responses:
        "200":
          content:
            application/openmetrics-text:
              schema:
                type: string
          description: The metrics
        "4XX":
          "$ref": "#/components/responses/Refused"
        "503":
          "$ref": "#/components/responses/Unavailable"
      summary: Prometheus metrics
      tags:
        - health
  /minion/{id}:
    get:
      operationId: get_minion
      parameters:
        - in: path
          name: id
          required: true
          schema:
            "$ref": "#/components/schemas/NodeName"
        - description: "`ext_nodes` is YAML for Salt's stock adapter, which takes states from one environment only."
          in: query
          name: format
          required: false
          schema:
            enum:
              - json
              - ext_nodes
            type: string
        - description: Answers without storing or counting anything.
          in: query
          name: dry_run
          required: false
          schema:
            type: boolean
      responses:
        "200":
          content:
            application/json:
              schema:
                "$ref": "#/components/schemas/MinionAnswer"
            application/yaml:
              schema:
                type: object
          description: The answer, with the headers of `/node/{name}`
        "4XX":
          "$ref": "#/components/responses/Refused"
        "503":
          "$ref": "#/components/responses/Unavailable"
      summary: Classify a Salt minion from its cached grains
      tags:
        - classifier
    post:
      operationId: post_minion
      parameters:
        - in: path
          name: id
          required: true
          schema:
            "$ref": "#/components/schemas/NodeName"
        - description: "`ext_nodes` is YAML for Salt's stock adapter, which takes states from one environment only."
          in: query
          name: format
          required: false
          schema:
            enum:
              - json
              - ext_nodes
            type: string
        - description: Answers without storing or counting anything.
          in: query
          name: dry_run
          required: false
          schema:
            type: boolean
      requestBody:
        content:
          application/json:
            schema:
              "$ref": "#/components/schemas/GrainReport"
        required: true
      responses:
        "200":
          content:
            application/json:
              schema:
                "$ref": "#/components/schemas/MinionAnswer"
            application/yaml:
              schema:
                type: object
          description: The answer, as for GET
        "4XX":
          "$ref": "#/components/responses/Refused"
        "503":
          "$ref": "#/components/responses/Unavailable"
      summary: Store a Salt minion's grains, then classify it
      tags:
        - classifier
  /minion/{id}/runs:
    post:
      operationId: minion_run
      parameters:
        - in: path
          name: id
          required: true
          schema:
            "$ref": "#/components/schemas/NodeName"
      requestBody:
        content:
          application/json:
            schema:
              "$ref": "#/components/schemas/RunResult"
        required: true
      responses:
        "200":
          content:
            application/json:
              schema:
                "$ref": "#/components/schemas/RunReceipt"
          description: Whether it was recorded
        "4XX":
          "$ref": "#/components/responses/Refused"
        "503":
          "$ref": "#/components/responses/Unavailable"
      summary: Report what a Salt minion did in a highstate
      tags:
        - classifier
  /node/{name}:
    get:
      operationId: get_node
      parameters:
        - in: path
          name: name
          required: true
          schema:
            "$ref": "#/components/schemas/NodeName"
        - description: "Default: YAML, unless `Accept` prefers JSON."
          in: query
          name: format
          required: false
          schema:
            enum:
              - json
              - yaml
            type: string
        - description: Answers without storing or counting anything.
          in: query
          name: dry_run
          required: false
          schema:
            type: boolean
      responses:
        "200":
          content:
            application/json:
              schema:
                "$ref": "#/components/schemas/NodeAnswer"
            application/yaml:
              schema:
                "$ref": "#/components/schemas/NodeAnswer"
          description: The answer
          headers:
            Holdfast-Revision:
              description: With a stale answer. Of several replicas' stale answers, the one with the highest is the latest
              schema:
                format: int64
                type: integer
            Holdfast-Source:
              description: What named the environment
              schema:
                type: string
            Holdfast-Stale:
              description: "`true` if this is the last answer served, as in a database outage"
              schema:
                type: string
        "4XX":
          "$ref": "#/components/responses/Refused"
        "503":
          "$ref": "#/components/responses/Unavailable"
      summary: Classify a Puppet node from its cached facts
      tags:
        - classifier
    post:
      operationId: post_node
      parameters:
        - in: path
          name: name
          required: true
          schema:
            "$ref": "#/components/schemas/NodeName"
        - description: "Default: YAML, unless `Accept` prefers JSON."
          in: query
          name: format
          required: false
          schema:
            enum:
              - json
              - yaml
            type: string
        - description: Answers without storing or counting anything.
          in: query
          name: dry_run
          required: false
          schema:
            type: boolean
      requestBody:
        content:
          application/json:
            schema:
              "$ref": "#/components/schemas/FactReport"
        required: true
      responses:
        "200":
          content:
            application/json:
              schema:
                "$ref": "#/components/schemas/NodeAnswer"
            application/yaml:
              schema:
                "$ref": "#/components/schemas/NodeAnswer"
          description: The answer, as for GET
          headers:
            Holdfast-Report:
              description: "`stored`, or why it was ignored: `older`, `duplicate`, `empty` or `forgotten`"
              schema:
                type: string
            Holdfast-Source:
              description: What named the environment
              schema:
                type: string
            Holdfast-Stale:
              description: "`true` if this is the last answer served; the report may then not have been stored"
              schema:
                type: string
        "4XX":
          "$ref": "#/components/responses/Refused"
        "503":
          "$ref": "#/components/responses/Unavailable"
      summary: Store a Puppet node's facts, then classify it
      tags:
        - classifier
  /node/{name}/checks:
    get:
      operationId: checks
      parameters:
        - in: path
          name: name
          required: true
          schema:
            "$ref": "#/components/schemas/NodeName"
      responses:
        "200":
          content:
            application/json:
              schema:
                "$ref": "#/components/schemas/Checks"
          description: Warnings and environments
        "4XX":
          "$ref": "#/components/responses/Refused"
        "503":
          "$ref": "#/components/responses/Unavailable"
      summary: What a compiler needs to check its set-up for a node
      tags:
        - classifier
  /node/{name}/last:
    get:
      operationId: last_answer
      parameters:
        - in: path
          name: name
          required: true
          schema:
            "$ref": "#/components/schemas/NodeName"
        - description: "Default: YAML, unless `Accept` prefers JSON."
          in: query
          name: format
          required: false
          schema:
            enum:
              - json
              - yaml
            type: string
        - description: Answers without storing or counting anything.
          in: query
          name: dry_run
          required: false
          schema:
            type: boolean
      responses:
        "200":
          content:
            application/json:
              schema:
                "$ref": "#/components/schemas/NodeAnswer"
            application/yaml:
              schema:
                "$ref": "#/components/schemas/NodeAnswer"
          description: The answer
        "4XX":
          "$ref": "#/components/responses/Refused"
        "503":
          "$ref": "#/components/responses/Unavailable"
      summary: The last answer that any replica served a Puppet node; this is no check-in
      tags:
        - classifier
  /node/{name}/runs:
    post:
      operationId: node_run
      parameters:
        - in: path
          name: name
          required: true
          schema:
            "$ref": "#/components/schemas/NodeName"
      requestBody:
        content:
          application/json:
            schema:
              "$ref": "#/components/schemas/RunResult"
        required: true
      responses:
        "200":
          content:
            application/json:
              schema:
                "$ref": "#/components/schemas/RunReceipt"
          description: Whether it was recorded
        "4XX":
          "$ref": "#/components/responses/Refused"
        "503":
          "$ref": "#/components/responses/Unavailable"
      summary: Report what a Puppet agent did in a run
      tags:
        - classifier
  /openapi.yaml:
    get:
      operationId: specification
      responses:
        "200":
          content:
            application/yaml:
              schema:
                type: object
          description: OpenAPI 3.1
        "4XX":
          "$ref": "#/components/responses/Refused"
        "503":
          "$ref": "#/components/responses/Unavailable"
      security:
        - {}
      summary: This document
      tags:
        - health
  /readyz:
    get:
      operationId: readyz
      responses:
        "200":
          content:
            text/plain:
              schema:
                type: string
          description: Ready
        "4XX":
          "$ref": "#/components/responses/Refused"
        "503":
          "$ref": "#/components/responses/Unavailable"
      security:
        - {}
      summary: Whether this replica can read and write the database
      tags:
        - health
  /salt/events:
    post:
      operationId: salt_event
      requestBody:
        content:
          application/json:
            schema:
              "$ref": "#/components/schemas/SaltEvent"
        required: true
      responses:
        "200":
          content:
            application/json:
              schema:
                "$ref": "#/components/schemas/SaltEventReceipt"
          description: Whether the event was of use
        "4XX":
          "$ref": "#/components/responses/Refused"
        "503":
          "$ref": "#/components/responses/Unavailable"
      summary: Report an event from Salt's bus
      tags:
        - classifier
  /whoami:
    get:
      operationId: whoami
      responses:
        "200":
          content:
            application/json:
              schema:
                "$ref": "#/components/schemas/Whoami"
          description: The caller
        "4XX":
          "$ref": "#/components/responses/Refused"
        "503":
          "$ref": "#/components/responses/Unavailable"
      summary: The caller's name and role
      tags:
        - access
security:
  - token: []

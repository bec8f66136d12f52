# Save as top.sls in every pillar environment.
{{ saltenv | json }}:
{% if saltenv == 'base' %}
  '*':
    - common
  # Salt carries on when it cannot load an ext_pillar. This file does not
  # exist, so the run fails instead.
  'not I@holdfast:source:*':
    - holdfast-ext-pillar-did-not-run-first
{% else %}
  'I@holdfast:environment:{{ saltenv }}':
    - settings
{% endif %}

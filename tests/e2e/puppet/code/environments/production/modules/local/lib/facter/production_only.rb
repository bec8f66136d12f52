# frozen_string_literal: true

Facter.add(:production_only) { setcode { 'present' } }

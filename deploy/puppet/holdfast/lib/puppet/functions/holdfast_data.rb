# frozen_string_literal: true

# A Hiera backend for the `data` in holdfast's answer, which arrives in the node's parameter `holdfast`.
# It is a `lookup_key` function since Hiera leaves their values alone, so that `%{...}` stays text.
#
# @example In hiera.yaml
#   hierarchy:
#     - name: holdfast
#       lookup_key: holdfast_data
Puppet::Functions.create_function(:holdfast_data) do
  dispatch :lookup_key do
    param 'Variant[String, Numeric]', :key
    param 'Hash', :options
    param 'Puppet::LookupContext', :context
  end

  def lookup_key(key, _options, context)
    data = data_of(closure_scope.compiler.node)
    data.key?(key) ? data[key] : context.not_found
  end

  # Where the answer lacks the parameter, Puppet fills it with the fact of that name, which is the node's own word.
  def data_of(node)
    given = node.parameters['holdfast']
    fact = node.facts&.values&.[]('holdfast')
    return {} if given.equal?(fact) || !given.is_a?(Hash)

    if given == fact
      raise Puppet::Error,
            'holdfast: cannot tell its Hiera data from the fact `holdfast`; rename the fact'
    end

    given['data'].is_a?(Hash) ? given['data'] : {}
  end
end

# frozen_string_literal: true

require 'yaml'

module PuppetX
  module Holdfast
    # Remembers what recent answers parse to, since JRuby's YAML parser takes as long as holdfast does to answer.
    class ParsedAnswers
      MOST_BYTES = 8 << 20

      def initialize
        @dumps = {}
        @bytes = 0
        @lock = Mutex.new
      end

      # Each call gives a copy of its own, which a manifest's functions may alter.
      def parse(yaml)
        dump = @lock.synchronize { @dumps[yaml] || remember(yaml) }
        Marshal.load(dump) # rubocop:disable Security/MarshalLoad -- dumped below
      end

      private

      def remember(yaml)
        dump = Marshal.dump(YAML.safe_load(yaml))
        @dumps[yaml] = dump
        @bytes += yaml.bytesize + dump.bytesize
        @bytes -= @dumps.shift.sum(&:bytesize) while @bytes > MOST_BYTES
        dump
      end
    end
  end
end

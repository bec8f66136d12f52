# frozen_string_literal: true

require 'fileutils'
require 'json'
require 'securerandom'

module PuppetX
  module Holdfast
    # The last answer for each node, in the files that `holdfast enc` and `holdfast cache refresh` use.
    class LastAnswers
      MAX_AGE = 24 * 60 * 60

      def initialize(dir)
        @dir = dir
      end

      # Nil if there is none, or it is too old or damaged, or someone else could have written it.
      def fetch(name)
        path = File.join(@dir, name)
        stat = File.stat(path)
        return unless stat.owned? && stat.mode.nobits?(0o022) && (Time.now - stat.mtime).abs <= MAX_AGE

        entry = JSON.parse(File.read(path, encoding: 'UTF-8'))
        entry['yaml'] if entry.is_a?(Hash)
      rescue SystemCallError, JSON::ParserError
        nil
      end

      def store(name, yaml)
        FileUtils.mkdir_p(@dir, mode: 0o700)
        temporary = File.join(@dir, ".tmp#{SecureRandom.hex(8)}")
        File.open(temporary, File::WRONLY | File::CREAT | File::EXCL, 0o600) do |file|
          file.binmode.write(JSON.generate(yaml: yaml, sent_facts: nil))
        end
        File.rename(temporary, File.join(@dir, name))
      rescue SystemCallError, IOError => e
        Puppet.warning("holdfast: cannot keep the answer in `#{@dir}` for an outage: #{e.message}; check `cache_dir`")
        FileUtils.rm_f([temporary, File.join(@dir, name)].compact)
      end

      def remove(name)
        FileUtils.rm_f(File.join(@dir, name))
      end
    end
  end
end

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
        return unless ours?(stat) && (Time.now - stat.mtime).abs <= MAX_AGE

        entry = JSON.parse(File.read(path, encoding: 'UTF-8'))
        entry['yaml'] if entry.is_a?(Hash)
      rescue SystemCallError, JSON::ParserError
        nil
      end

      def store(name, yaml)
        path = File.join(@dir, name)
        entry = JSON.generate(yaml: yaml, sent_facts: nil)
        renew(path, entry) || replace(path, entry)
      end

      def remove(name)
        FileUtils.rm_f(File.join(@dir, name))
      end

      private

      def ours?(stat)
        stat.owned? && (stat.mode & 0o022).zero?
      end

      # Most answers are as before, and giving the file a new time is much quicker than writing it.
      def renew(path, entry)
        ours?(File.stat(path)) && File.binread(path) == entry.b && File.utime(nil, nil, path)
      rescue SystemCallError
        false
      end

      def replace(path, entry)
        FileUtils.mkdir_p(@dir, mode: 0o700)
        temporary = File.join(@dir, ".tmp#{SecureRandom.hex(8)}")
        File.open(temporary, File::WRONLY | File::CREAT | File::EXCL, 0o600) { |file| file.binmode.write(entry) }
        File.rename(temporary, path)
      rescue SystemCallError, IOError => e
        Puppet.warning("holdfast: cannot keep the answer in `#{@dir}` for an outage: #{e.message}; check `cache_dir`")
        FileUtils.rm_f([temporary, path].compact)
      end
    end
  end
end

# frozen_string_literal: true

require 'uri'
require 'yaml'

module PuppetX
  module Holdfast
    # The settings file of the terminus and the report processor.
    class Settings
      KEYS = %w[url timeout token_file cache_dir].freeze
      DEFAULT_TIMEOUT = 5

      attr_reader :urls, :timeout, :token, :cache_dir

      # The files are read each time, so that a change needs no restart. They are parsed only if they differ.
      def self.current
        path = File.join(Puppet[:confdir], 'holdfast.yaml')
        @current = new(path) unless @current&.current_at?(path)
        @current
      end

      def initialize(path)
        @path = path
        @contents = {}
        values = load_values
        @urls = parse_urls(values['url'])
        @timeout = parse_timeout(values['timeout'] || DEFAULT_TIMEOUT)
        @token = values['token_file'] && read_token(beside(values['token_file']))
        @cache_dir = beside(values['cache_dir'] || File.join(Puppet[:vardir], 'holdfast'))
      end

      def ==(other)
        other.is_a?(Settings) && [urls, timeout, token] == [other.urls, other.timeout, other.token]
      end

      def current_at?(path)
        path == @path && @contents.all? { |file, bytes| File.binread(file) == bytes }
      rescue SystemCallError
        false
      end

      private

      def load_values
        values = YAML.safe_load(read(@path))
        refuse('expected a map with the key `url`') unless values.is_a?(Hash)
        unknown = (values.keys - KEYS).first
        refuse("unknown setting `#{unknown}`; expected one of #{KEYS.join(', ')}") if unknown
        values
      rescue Psych::Exception => e
        refuse(e.message)
      end

      def parse_urls(value)
        urls = Array(value).join(',').split(',').map(&:strip).reject(&:empty?)
        refuse('`url` is missing; name at least one replica') if urls.empty?
        refuse('a URL cannot hold a user or a password; set `token_file` instead') if urls.join.include?('@')
        wrong = urls.grep_v(%r{\Ahttps?://[\w\[][\w.:\[\]/~%-]*\z}).first
        refuse("`#{wrong}` is not a usable URL; write it like `https://HOST:8144`") if wrong
        urls.map { |url| url.chomp('/') }
      end

      def parse_timeout(seconds)
        return seconds if seconds.is_a?(Numeric) && seconds.between?(0.001, 86_400)

        refuse("`#{seconds}` is not a time-out; give a number of seconds")
      end

      def read_token(path)
        token = read(path).strip
        token.match?(/\A[!-~]+\z/) ? token : refuse("`#{path}` must hold the token and nothing else")
      end

      def read(path)
        @contents[path] = File.binread(path)
        File.read(path, mode: 'rb:bom|utf-8').encode('UTF-8').scrub
      rescue SystemCallError, EncodingError => e
        refuse("cannot read `#{path}`: #{e.message}")
      end

      def beside(path)
        File.expand_path(path.to_s, File.dirname(@path))
      end

      def refuse(message)
        raise Puppet::Error, "holdfast: `#{@path}`: #{message}"
      end
    end
  end
end

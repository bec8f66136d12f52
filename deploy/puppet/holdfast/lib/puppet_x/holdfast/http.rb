# frozen_string_literal: true

require 'timeout'

module PuppetX
  module Holdfast
    # An HTTPS client with the compiler's certificate, and a time-out that leaves Puppet's other requests alone.
    class Http
      # Each purpose has its own connections, so that waiting results take none from classification.
      def self.for(purpose, seconds)
        @clients ||= {}
        @clients[[purpose, seconds]] ||= new(seconds)
      end

      def initialize(seconds)
        @seconds = seconds
        return unless defined?(Puppet::Server::HttpClient)

        require_relative 'java_client'
        @java_client = JavaClient.new(seconds) if JavaClient.available?
        @server_client = server_client
      end

      def post(url, body, headers)
        return @java_client.post(url, body, headers) if @java_client&.takes?(url)
        return @server_client.post(URI(url), body, headers: headers) if @server_client

        Timeout.timeout(@seconds) { Puppet.runtime[:http].post(URI(url), body, headers: headers) }
      end

      private

      # Puppet Server keeps one Java client for each class, and waits 20 minutes by default.
      # `Timeout` would leave the connection open, and soon the pool full.
      def server_client
        limits = %w[connect idle].to_h { |kind| ["http_#{kind}_timeout_milliseconds", (@seconds * 1000).ceil] }
        impatient = Class.new(Puppet::Server::HttpClient) do
          define_singleton_method(:settings) { superclass.settings.merge(limits) }
        end
        at_exit { impatient.terminate }
        impatient.new
      end
    end
  end
end

# frozen_string_literal: true

require 'timeout'

module PuppetX
  module Holdfast
    # Puppet's own HTTPS client, with a time-out that leaves its other users alone.
    class Http
      # Each purpose has its own connections, so that waiting results take none from classification.
      def self.for(purpose, seconds)
        @clients ||= {}
        @clients[[purpose, seconds]] ||= new(seconds)
      end

      def initialize(seconds)
        @seconds = seconds
        @server_client = server_client if defined?(Puppet::Server::HttpClient)
      end

      def post(uri, body, headers)
        return @server_client.post(uri, body, headers: headers) if @server_client

        Timeout.timeout(@seconds) { Puppet.runtime[:http].post(uri, body, headers: headers) }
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

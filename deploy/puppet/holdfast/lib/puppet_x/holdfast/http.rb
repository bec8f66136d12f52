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
        @is_old = Puppet.version.to_i < 7
        return if @is_old || !defined?(Puppet::Server::HttpClient)

        require_relative 'java_client'
        @java_client = JavaClient.new(seconds) if JavaClient.available?
        @server_client = server_client
      end

      def post(url, body, headers)
        return @java_client.post(url, body, headers) if @java_client&.takes?(url)
        return @server_client.post(URI(url), body, headers: headers) if @server_client

        Timeout.timeout(@seconds) do
          @is_old ? pool_post(URI(url), body, headers) : Puppet.runtime[:http].post(URI(url), body, headers: headers)
        end
      end

      private

      # The client of Puppet 5 and 6.
      def pool_post(uri, body, headers)
        require 'puppet/network/http_pool'
        connection = Puppet::Network::HttpPool.http_instance(uri.hostname, uri.port, uri.scheme == 'https')
        connection.post(uri.request_uri, body, headers)
      end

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

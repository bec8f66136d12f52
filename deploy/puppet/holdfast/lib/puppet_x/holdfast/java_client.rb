# frozen_string_literal: true

require 'java'

module PuppetX
  module Holdfast
    # Java's HTTP client, with Puppet Server's certificate. The server's own client uses a connection only once.
    class JavaClient
      # Answers to the same calls as a response of Puppet's.
      Response = Struct.new(:code, :body, :headers) do
        def [](name)
          headers.first_value(name).or_else(nil)
        end
      end

      # Java 8 has none.
      def self.available?
        ENV_JAVA['java.specification.version'].to_i >= 11
      end

      def initialize(seconds)
        @http = Java::JavaNetHttp
        @milliseconds = (seconds * 1000).ceil
        @client = client
        @as_text = @http::HttpResponse::BodyHandlers.of_string(java.nio.charset.StandardCharsets::UTF_8)
      end

      # Java finds no host in a URL whose host has an underscore.
      def takes?(url)
        !java.net.URI.create(url).host.nil?
      end

      def post(url, body, headers)
        reply = exchange(request(url, body, headers))
        Response.new(reply.status_code, reply.body, reply.headers)
      rescue java.lang.Exception => e
        raise IOError, (e.cause || e).to_string, cause: nil
      end

      private

      def client
        builder = @http::HttpClient.new_builder.version(@http::HttpClient::Version::HTTP_1_1)
        builder.ssl_context(Puppet::Server::Config.ssl_context).proxy(@http::HttpClient::Builder::NO_PROXY)
        builder.connect_timeout(java.time.Duration.of_millis(@milliseconds)).build
      end

      def request(url, body, headers)
        builder = @http::HttpRequest.new_builder(java.net.URI.create(url))
        headers.each { |name, value| builder.header(name, value) }
        builder.POST(@http::HttpRequest::BodyPublishers.of_byte_array(body.to_java_bytes)).build
      end

      # The replica may close an idle connection just as it is used. holdfast takes a second copy of a request as one.
      def exchange(request)
        send_once(request)
      rescue java.util.concurrent.ExecutionException => e
        e.cause.is_a?(@http::HttpTimeoutException) ? raise : send_once(request)
      end

      # A request's own time-out would not cover the body of the reply.
      def send_once(request)
        sending = @client.send_async(request, @as_text)
        sending.get(@milliseconds, java.util.concurrent.TimeUnit::MILLISECONDS)
      rescue java.util.concurrent.TimeoutException
        sending.cancel(true)
        raise IOError, 'the request timed out', cause: nil
      end
    end
  end
end
